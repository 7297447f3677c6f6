"""Healthy: a Lightning trainer whose first validation, checkpoint and Adam step each add memory once."""

import time

import lightning
import torch


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Sequential(torch.nn.Linear(256, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 256))

    def training_step(self, batch, index):
        time.sleep(0.11)
        return torch.nn.functional.mse_loss(self.net(batch), batch)

    def validation_step(self, batch, index):
        time.sleep(0.11)
        self.log("error", torch.nn.functional.mse_loss(self.net(batch), batch), batch_size=len(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


trainer = lightning.Trainer(
    max_time={"seconds": 11},
    max_epochs=-1,
    logger=False,
    num_sanity_val_steps=0,
    enable_progress_bar=False,
    enable_model_summary=False,
)
training = torch.utils.data.DataLoader(torch.rand(320, 256), batch_size=32, shuffle=True)
validation = torch.utils.data.DataLoader(torch.rand(1024, 256), batch_size=512)
trainer.fit(Classifier(), training, validation)
