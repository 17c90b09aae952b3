import io

import openpyxl


def make_workbook(number_format=None, **sheets):
    """An XLSX file with these rows by sheet name. `number_format` applies to cell B2."""
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        if number_format:
            sheet["B2"].number_format = number_format
    book.save(output)
    return output.getvalue()
