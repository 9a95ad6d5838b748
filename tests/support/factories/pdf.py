"""Builds small PDF files."""

_FONT = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
_ENCRYPTION = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -1 /O <{'01' * 32}> /U <{'02' * 32}> >>"


def make_pdf(page_texts, title="", *, is_encrypted=False, bookmarks=()):
    """Return a PDF with one page for each ASCII string in `page_texts`.

    Each of `bookmarks` is a title and a page index.
    """
    references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(page_texts)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{references}] /Count {len(page_texts)} >>",
        f"<< /Title ({title}) >>",
    ]
    for text in page_texts:
        stream = f"BT /F 12 Tf 72 720 Td ({text}) Tj ET"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources {_FONT}"
            f" /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    if bookmarks:
        root_number = len(objects) + 1
        objects[0] = f"<< /Type /Catalog /Pages 2 0 R /Outlines {root_number} 0 R >>"
        objects.append(f"<< /First {root_number + 1} 0 R >>")
        for bookmark_title, page_index in bookmarks:
            objects.append(
                f"<< /Title ({bookmark_title}) /Dest [{4 + 2 * page_index} 0 R /Fit]"
                f" /Next {len(objects) + 2} 0 R >>"
            )
    body = "%PDF-1.4\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    trailer = f"/Size {len(objects) + 1} /Root 1 0 R /Info 3 0 R {_ENCRYPTION * is_encrypted}"
    return f"{body}{table}trailer\n<< {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n".encode()
