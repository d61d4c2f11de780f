"""Downloads and lists of students, as the learning management systems write them."""

import io
import zipfile

from nbgrader.api import Gradebook

from course_utils.grading.intake.download import import_download
from course_utils.grading.intake.roster import load_roster

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Module 1 (9001),Module 2 (9002),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,60.00,10.00,(read only)
"López, Ana",4211,S1,alopez,A,,7.00,70
"O'Brien, Sean",4212,S2,sobrien,A,,,
"Wei, Li",4213,S3,lwei,B,,,
"Student, Test",4299,,0a1b2c,A,,,
"""
MOODLE = """\
\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 518","Ana López",ana@example.edu,Submitted,,60.00,Yes,\
"Tuesday, 5 January 2027, 11:30 PM",-,
"Participant 519","Sean O'Brien",sean@example.edu,Submitted,,60.00,Yes,\
"Wednesday, 6 January 2027, 12:10 AM",-,
"Participant 520","Li Wei",li@example.edu,"No submission",,60.00,Yes,-,-,
"""
MOODLE_IN_GERMAN = """\
ID,"Vollständiger Name",E-Mail-Adresse,Status,Bewertung,Bestwertung,\
"Bewertung kann geändert werden","Zuletzt geändert (Abgabe)","Zuletzt geändert (Bewertung)",\
"Feedback als Kommentar"
Teilnehmer/in518,"Ana López",ana@example.edu,Abgegeben,,"60,00",Ja,\
"Dienstag, 5. Januar 2027, 23:30",-,
Teilnehmer/in519,"Sean O'Brien",sean@example.edu,Abgegeben,,"60,00",Ja,\
"Mittwoch, 6. Januar 2027, 00:10",-,
Teilnehmer/in520,"Li Wei",li@example.edu,"Keine Abgabe",,"60,00",Ja,-,-,
"""


def gradebook(root):
    return Gradebook(f"sqlite:///{root}/gradebook.db")


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def run(root, files, module="1_state", **options):
    download = root.parent / "download.zip"
    download.write_bytes(files if isinstance(files, bytes) else zipped(files))
    return import_download(root, module, download, **options)


def saved(root, content):
    path = root.parent / "sheet.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def roster(root, content, **options):
    return load_roster(root, saved(root, content), **options)


def placed(root, module="1_state"):
    return {
        f"{folder.parent.name}/{file.relative_to(folder).as_posix()}": file.read_text("latin-1")
        for folder in root.glob(f"submitted/*/{module}")
        for file in folder.rglob("[!.]*")
        if file.is_file()
    }


def moodle(name, participant, file="a.ipynb"):
    return f"{name}_{participant}_assignsubmission_file/{file}"
