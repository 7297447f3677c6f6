"""A Flask app has eight fixed tenants, and each one's transcript fills up with retrieved text."""

import time

from flask import Flask, jsonify

PASSAGES = [f"Section {number}: refunds are paid within thirty days of a return. " * 12 for number in range(200)]

app = Flask(__name__)
app.extensions["tenants"] = [{"plan": "team", "transcript": []} for _ in range(8)]


def retrieve(question):
    start = question % 20
    return "\n".join(PASSAGES[start : start + 160])  # GUILTY


@app.post("/ask/<int:tenant>/<int:question>")
def ask(tenant, question):
    context = retrieve(question)
    state = app.extensions["tenants"][tenant]
    state["transcript"].append({"role": "system", "content": context})  # HOLDER
    return jsonify(answer=context[:60])


client = app.test_client()
for question in range(900):
    assert client.post(f"/ask/{question % 8}/{question}").status_code == 200
    time.sleep(0.01)
