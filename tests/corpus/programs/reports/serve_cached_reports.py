"""Django's local-memory cache is bounded by entries, not bytes; with large pages it is still far from its 1000 entries.
https://github.com/mozilla/standup/pull/289"""

import sys
import time

import django
from django.conf import settings
from django.core.cache import cache
from django.http import HttpResponse
from django.test import Client
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["testserver"],
    SECRET_KEY="example",
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
            "OPTIONS": {"MAX_ENTRIES": 10 if "--fixed" in sys.argv else 1000},
        }
    },
)
django.setup()


def report(request, number):
    page = cache.get(f"report-{number}")
    if page is None:
        page = f"<tr><td>{number:06}</td></tr>" * 12_000
        cache.set(f"report-{number}", page)  # GUILTY
    return HttpResponse(page[:2000])


urlpatterns = [path("reports/<int:number>", report)]
client = Client()
for number in range(420):
    assert client.get(f"/reports/{number}").status_code == 200
    time.sleep(0.024)
