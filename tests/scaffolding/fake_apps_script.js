// Runs a set-up script against the part of the Apps Script reference that it may use, and prints
// what it created. A method that is not here does not exist, so a misspelt call throws.
//
//     node fake_apps_script.js SCRIPT [works | missing | throws]
//
// The last argument sets the behaviour of the undocumented call that verifies e-mails.
const fs = require('node:fs');
const vm = require('node:vm');

const [script, verificationMode = 'works'] = process.argv.slice(2);
const output = {forms: [], spreadsheets: [], log: []};

function check(condition, message) {
  if (!condition) throw new Error(message);
}

// Returns a method setName for each name, which checks its argument's type and stores it in `state`.
function createSetters(state, types) {
  const methods = {};
  for (const [name, type] of Object.entries(types)) {
    methods['set' + name] = function (value) {
      check(typeof value === type, `set${name} takes a ${type}`);
      state[name] = value;
      return this;
    };
  }
  return methods;
}

function createListSetter(item, name) {
  return function (values) {
    check(values.length && values.every((value) => value && typeof value === 'string'), 'Empty.');
    check(new Set(values).size === values.length, 'Questions cannot have duplicate choice values.');
    item[name] = values;
    return this;
  };
}

function createChoiceMethods(item) {
  return {
    setChoiceValues: createListSetter(item, 'choices'),
    createResponse(value) {
      check(item.choices.includes(value), 'Invalid response submitted to item');
      return {value};
    },
  };
}

function addItem(form, kind, createMethods) {
  const item = {kind};
  form.items.push(item);
  return {...createSetters(item, {Title: 'string', Required: 'boolean'}), ...createMethods(item)};
}

function createForm(fileName, published) {
  const form = {fileName, published, items: []};
  const id = `1FAIpQLS${output.forms.push(form)}`.padEnd(56, 'x');
  form.url = `https://docs.google.com/forms/d/e/${id}/viewform`;
  const getPrefilledUrl = (value) =>
    `${form.url}?usp=pp_url&entry.1234567890=${encodeURIComponent(value).replaceAll('%20', '+')}`;
  const undocumented = {
    works: createSetters(form, {EmailCollectionType: 'string'}),
    missing: {},
    throws: {setEmailCollectionType: () => check(false, 'Invalid data updating form.')},
  };
  return {
    ...undocumented[verificationMode],
    ...createSetters(form, {
      Title: 'string',
      Description: 'string',
      CollectEmail: 'boolean',
      LimitOneResponsePerUser: 'boolean',
      ShowLinkToRespondAgain: 'boolean',
      AllowResponseEdits: 'boolean',
      PublishingSummary: 'boolean',
    }),
    addListItem: () => addItem(form, 'list', createChoiceMethods),
    addMultipleChoiceItem: () => addItem(form, 'choice', createChoiceMethods),
    addGridItem: () => addItem(form, 'grid', (item) => (
      {setRows: createListSetter(item, 'rows'), setColumns: createListSetter(item, 'choices')})),
    addRatingItem: () => addItem(form, 'rating', (item) => (
      createSetters(item, {RatingScaleLevel: 'number', RatingIcon: 'string'}))),
    addParagraphTextItem: () => addItem(form, 'paragraph', () => ({})),
    createResponse: () => ({
      withItemResponse: ({value}) => ({toPrefilledUrl: () => getPrefilledUrl(value)}),
    }),
    setDestination(type, spreadsheet) {
      check(type === 'SPREADSHEET', 'bad type');
      form.destination = spreadsheet;
      return this;
    },
    getPublishedUrl: () => form.url,
    getEditUrl: () => `https://docs.google.com/forms/d/${id}/edit`,
  };
}

// Sheets parses a value that a script sets as if it had been typed.
function parseEnteredValue(value) {
  check(value !== undefined && value !== null, 'A cell has no value.');
  if (typeof value !== 'string') return value;
  if (value.startsWith("'")) return value.slice(1);
  check(!/^[=+]/.test(value), `${value} would run as a formula`);
  if (/^\d+[-/]\d+$/.test(value)) return 46024;
  return value && !isNaN(value) ? Number(value) : value;
}

function getRange(sheet, row, column, rows, columns) {
  const fits = Math.min(row, column, rows, columns) >= 1 && row + rows - 1 <= sheet.height;
  check(fits, 'The range is outside the sheet.');
  return {
    ...createSetters({}, {FontWeight: 'string', Wrap: 'boolean', VerticalAlignment: 'string'}),
    setValues(values) {
      const matches = values.length === rows && values.every((cells) => cells.length === columns);
      check(matches, 'The data does not match the range.');
      sheet.rows = values.map((cells) => cells.map(parseEnteredValue));
      return this;
    },
    setNumberFormat(format) {
      sheet.formats.push({row, column, rows, format});
      return this;
    },
    setDataValidation(rule) {
      sheet.rules.push({row, column, rows, ...rule});
      return this;
    },
  };
}

function addSheet(spreadsheet, name) {
  const sheet = {Name: name, height: 1000, rules: [], formats: []};
  spreadsheet.sheets.push(sheet);
  return {
    ...createSetters(sheet, {Name: 'string', FrozenRows: 'number'}),
    getMaxRows: () => sheet.height,
    insertRowsAfter(_, rows) {
      sheet.height += rows;
      return this;
    },
    setColumnWidth(column) {
      check(column >= 1, 'Those columns are out of bounds.');
      return this;
    },
    getRange: (...bounds) => getRange(sheet, ...bounds),
  };
}

function createSpreadsheet(title) {
  const spreadsheet = {title, sheets: [], editors: []};
  output.spreadsheets.push(spreadsheet);
  const first = addSheet(spreadsheet, 'Sheet1');
  return {
    ...createSetters(spreadsheet, {SpreadsheetTimeZone: 'string'}),
    getSpreadsheetTimeZone: () => spreadsheet.SpreadsheetTimeZone ?? 'Etc/GMT',
    getSheets: () => [first],
    insertSheet: (name) => addSheet(spreadsheet, name),
    getId: () => 'SPREADSHEET_ID',
    getUrl: () => 'https://docs.google.com/spreadsheets/d/SPREADSHEET_ID/edit',
    addEditor(address) {
      spreadsheet.editors.push(address);
      return this;
    },
  };
}

function newDataValidation() {
  const rule = {};
  return {
    ...createSetters(rule, {AllowInvalid: 'boolean'}),
    requireValueInList(choices) {
      check(choices.length <= 500, 'The data validation rule has more items than the limit of 500.');
      rule.choices = choices;
      return this;
    },
    requireCheckbox() {
      rule.checkbox = true;
      return this;
    },
    build: () => rule,
  };
}

const properties = new Map();
const context = vm.createContext({
  FormApp: {
    create: createForm,
    DestinationType: {SPREADSHEET: 'SPREADSHEET'},
    RatingIconType: {STAR: 'STAR'},
    EmailCollectionType: verificationMode === 'missing' ? undefined : {VERIFIED: 'VERIFIED'},
  },
  SpreadsheetApp: {create: createSpreadsheet, newDataValidation},
  PropertiesService: {
    getScriptProperties: () => ({
      getProperty: (key) => properties.get(key) ?? null,
      setProperty: (key, value) => properties.set(key, value),
    }),
  },
  Logger: {log: (line) => output.log.push(line)},
});
// Twice, as an organizer might.
vm.runInContext(fs.readFileSync(script, 'utf8') + '\nsetUp(); setUp();', context);
console.log(JSON.stringify(output));
