"""Lightning trains and validates a small convolutional network, fed by two loader workers."""

import lightning
import torch
from torch import nn


class Images(torch.utils.data.Dataset):
    def __init__(self, count):
        self.pixels = torch.randint(0, 256, (count, 3, 36, 36), dtype=torch.uint8)

    def __len__(self):
        return len(self.pixels)

    def __getitem__(self, index):
        top, left = torch.randint(0, 5, (2,)).tolist()
        return self.pixels[index, :, top : top + 32, left : left + 32].float() / 255, index % 10


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        layers = []
        for inputs, outputs in [(3, 32), (32, 64), (64, 64)]:
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
        self.network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, 10))

    def training_step(self, batch, index):
        loss = nn.functional.cross_entropy(self.network(batch[0]), batch[1])
        self.log("loss", loss)
        return loss

    def validation_step(self, batch, index):
        self.log("accuracy", (self.network(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


if __name__ == "__main__":
    torch.manual_seed(0)
    training, validation = (torch.utils.data.DataLoader(Images(count), 64, num_workers=2) for count in (6400, 1280))
    options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(max_epochs=7, accelerator="cpu", **options).fit(Classifier(), training, validation)
