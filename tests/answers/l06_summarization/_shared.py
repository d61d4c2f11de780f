import re


def numbers(text):
    return re.findall("A[0-9]{4}", text)
