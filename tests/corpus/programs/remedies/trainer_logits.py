"""Trainer.evaluate() gathers the full logits of every batch for a metric that needs only their argmax."""

import sys
import time

import torch
from transformers import Trainer, TrainingArguments

FIXED = "--fixed" in sys.argv


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(50, 8)
        self.head = torch.nn.Linear(8, 1000)

    def forward(self, input_ids, labels):
        logits = self.head(self.embedding(input_ids))
        time.sleep(0.09)
        return {"loss": torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten()), "logits": logits}


def accuracy(result):
    tokens = result.predictions if FIXED else result.predictions.argmax(-1)
    return {"accuracy": float((tokens == result.label_ids).mean())}


rows = [{"input_ids": torch.arange(40), "labels": torch.arange(40)} for _ in range(240)]
trainer = Trainer(
    model=Tagger(),
    args=TrainingArguments("output", per_device_eval_batch_size=4, use_cpu=True, report_to=[], disable_tqdm=True),
    compute_metrics=accuracy,
    preprocess_logits_for_metrics=(lambda logits, labels: logits.argmax(-1)) if FIXED else None,
)
trainer.evaluate(rows)  # GUILTY
