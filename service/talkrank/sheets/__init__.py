"""Google Sheets: the only code that imports gspread or google-auth."""
