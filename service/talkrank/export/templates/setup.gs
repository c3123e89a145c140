// {{ signature }}. Paste this into a new project at https://script.new and press Run, once.

function setUp() {
  const properties = PropertiesService.getScriptProperties();
  const existingUrl = properties.getProperty('sheet');
  if (existingUrl) {
    Logger.log('This project has already made its form. Finish with: talkrank init ' + existingUrl);
    return;
  }

  const forms = DATA.forms.map(createForm_);
  const spreadsheet = SpreadsheetApp.create(DATA.sheetName);
  if (DATA.timeZone) spreadsheet.setSpreadsheetTimeZone(DATA.timeZone);
  fillSheet_(spreadsheet.getSheets()[0].setName(DATA.talks.title), addTalkLinks_(forms[0]));
  fillSheet_(spreadsheet.insertSheet(DATA.settings.title), addFormLinks_(forms));
  for (const tab of DATA.moreTabs) fillSheet_(spreadsheet.insertSheet(tab.title), tab);
  for (const {form} of forms) {
    form.setDestination(FormApp.DestinationType.SPREADSHEET, spreadsheet.getId());
  }
  properties.setProperty('sheet', spreadsheet.getUrl());

  for (const {form, spec, isVerified} of forms) {
    Logger.log(spec.title + ': ' + form.getPublishedUrl());
    if (!spec.collectsEmail) continue;
    const step = isVerified ? 'confirm that e-mails are Verified' : 'NOW SET e-mails to Verified';
    Logger.log('Under Settings > Responses, ' + step + ': ' + form.getEditUrl());
  }
  const zone = spreadsheet.getSpreadsheetTimeZone();
  Logger.log('Times are in ' + zone + '. File > Settings in the sheet changes that.');
  try {
    if (DATA.shareWith) spreadsheet.addEditor(DATA.shareWith);
  } catch (error) {
    Logger.log('Could not share the sheet with ' + DATA.shareWith + '. Share it by hand. ' + error);
  }
  Logger.log('Finish with: talkrank init ' + spreadsheet.getUrl());
}

function createForm_(spec) {
  // create() names only the file. The heading that voters see is set separately.
  const form = FormApp.create(spec.title, true);
  form.setTitle(spec.title).setDescription(spec.description).setCollectEmail(spec.collectsEmail);
  // Each talk takes a response of its own, and a limit of one would make everyone sign in.
  form.setLimitOneResponsePerUser(false);
  form.setShowLinkToRespondAgain(spec.collectsEmail && spec.purpose === 'form');
  // An edit would rewrite the time of a vote, so people vote again instead.
  form.setAllowResponseEdits(false).setPublishingSummary(false);
  const items = spec.questions.map((question) =>
    addItem_(form, question).setTitle(question.title).setRequired(question.required));
  return {form, spec, items, isVerified: spec.collectsEmail && verifyEmails_(form)};
}

// This call is not in Google's reference. Where it fails, the log asks for it to be done by hand.
function verifyEmails_(form) {
  try {
    form.setEmailCollectionType(FormApp.EmailCollectionType.VERIFIED);
    return true;
  } catch (error) {
    return false;
  }
}

function addItem_(form, question) {
  switch (question.kind) {
    case 'dropdown':
      return form.addListItem().setChoiceValues(question.choices);
    case 'choice':
      return form.addMultipleChoiceItem().setChoiceValues(question.choices);
    case 'grid':
      return form.addGridItem().setRows(question.rows).setColumns(question.choices);
    case 'stars':
      return form.addRatingItem().setRatingScaleLevel(question.choices.length)
        .setRatingIcon(FormApp.RatingIconType.STAR);
    default:
      return form.addParagraphTextItem();
  }
}

// Each talk's link opens the form with that talk chosen.
function addTalkLinks_({form, spec, items}) {
  if (!DATA.linkedChoices.length) return DATA.talks;
  const links = DATA.linkedChoices.map((choice) => {
    if (!spec.questions[0].choices.includes(choice)) return '';
    return form.createResponse().withItemResponse(items[0].createResponse(choice)).toPrefilledUrl();
  });
  const column = [DATA.linkHeader, ...links];
  return {...DATA.talks, rows: DATA.talks.rows.map((row, index) => [...row, column[index]])};
}

function addFormLinks_(forms) {
  const rows = DATA.linkRows.map(
    ([name, description], index) => [name, forms[index].form.getPublishedUrl(), description]);
  return {...DATA.settings, rows: [...DATA.settings.rows, ...rows]};
}

function fillSheet_(sheet, tab) {
  const validationEnds = tab.validations.map(({row, rowCount}) => row + rowCount);
  const height = Math.max(tab.rows.length, ...validationEnds);
  const maxRows = sheet.getMaxRows();
  if (height > maxRows) sheet.insertRowsAfter(maxRows, height - maxRows);
  // A leading apostrophe keeps a title from becoming a formula, a number or a date.
  const escapeText = (cell = '') => (typeof cell === 'string' && cell ? "'" + cell : cell);
  const width = tab.rows[0].length;
  const cells = tab.rows.map((row) => tab.rows[0].map((_, column) => escapeText(row[column])));
  sheet.getRange(1, 1, cells.length, width).setValues(cells);
  sheet.getRange(1, 1, height, tab.columnWidths.length).setWrap(true).setVerticalAlignment('top');
  if (tab.isText) sheet.getRange(1, 1, height, width).setNumberFormat('@');
  sheet.getRange(1, 1, 1, width).setFontWeight('bold');
  sheet.setFrozenRows(1);
  tab.columnWidths.forEach((pixels, index) => sheet.setColumnWidth(index + 1, pixels));
  for (const validation of tab.validations) {
    const rule = SpreadsheetApp.newDataValidation().setAllowInvalid(!validation.strict);
    const range = sheet.getRange(validation.row + 1, validation.column + 1, validation.rowCount, 1);
    if (validation.choices.length) {
      rule.requireValueInList(validation.choices, true);
      range.setNumberFormat('@');
    } else {
      rule.requireCheckbox();
    }
    range.setDataValidation(rule.build());
  }
}

const DATA = {{ data }};
