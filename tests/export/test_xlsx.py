"""The board as an Excel workbook."""

import openpyxl


def test_titles_stay_text_in_xlsx(run_cli, markup_csv):
    run_cli(markup_csv, "--output", "board.xlsx")
    book = openpyxl.load_workbook("board.xlsx")
    assert book.sheetnames == ["Ranking", "Details", "Votes", "Highlights"]
    ranking = book["Ranking"]
    assert ranking["B5"].value == "=1+1"
    assert ranking["C5"].value == 2
    assert ranking.freeze_panes == "A2"
    for sheet in book:
        for row in sheet.iter_rows():
            assert all(cell.data_type != "f" for cell in row)
