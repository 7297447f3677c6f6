"""A callback writes out every prediction, yet Trainer.predict also collects them all for its return value.
https://github.com/NKI-AI/ahcore/issues/19"""

import sys
import time

import lightning
import torch
from lightning.pytorch.callbacks import BasePredictionWriter


class Segmenter(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(3, 8)

    def predict_step(self, batch, index):
        time.sleep(0.065)
        scores = self.head(batch)
        return scores.softmax(-1)  # GUILTY


class AreaWriter(BasePredictionWriter):
    def write_on_batch_end(self, trainer, module, prediction, *details):
        with open("areas.csv", "a") as areas:
            print(float(prediction[..., 0].sum()), file=areas)


class Scans(torch.utils.data.Dataset):
    def __len__(self):
        return 300

    def __getitem__(self, index):
        return torch.rand(128, 128, 3)


trainer = lightning.Trainer(
    callbacks=[AreaWriter("batch")], logger=False, enable_checkpointing=False, enable_progress_bar=False
)
loader = torch.utils.data.DataLoader(Scans(), batch_size=2)
trainer.predict(Segmenter(), loader, return_predictions="--fixed" not in sys.argv)
