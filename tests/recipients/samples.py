"""Files as users bring them."""

import io
import zipfile

import openpyxl


def load(postroom, content, *options, name="people.csv", status=0):
    path = postroom.write(name, content)
    return postroom.run("recipients", "import", path, "--list", "weekly", *options, status=status)


def refusal(postroom, content, *options, name="people.csv"):
    return load(postroom, content, *options, name=name, status=2).stderr


def fields_of(postroom):
    return {email: each["fields"] for email, each in postroom.people().items()}


def statuses_of(postroom):
    return {email.partition("@")[0]: each["status"] for email, each in postroom.people().items()}


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def xlsx(change=lambda sheet: None, **sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        change(sheet)
    book.save(out)
    return out.getvalue()


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    table = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="People">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )
