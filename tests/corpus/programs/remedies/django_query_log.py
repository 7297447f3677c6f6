"""With DEBUG on, Django logs the last 9000 queries, and a job outside a request never resets the log."""

import sys
import time

import django
from django.conf import settings
from django.db import connection, reset_queries

FIXED = "--fixed" in sys.argv
settings.configure(DEBUG=True, DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
django.setup()
text = "word " * 6000
for _ in range(100):
    with connection.cursor() as cursor:
        for _ in range(20):
            cursor.execute("SELECT length(%s)", [text])  # GUILTY
    if FIXED:
        reset_queries()
    time.sleep(0.06)
