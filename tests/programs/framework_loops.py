"""Real frameworks, whose loops show nothing on the output. Each pass of the one in question keeps 1 MB."""

import os
import socket
import sys
import threading
import time

kept = []


def work(pause=0.05):
    kept.append(b"x" * 1_000_000)
    time.sleep(pause)


def tqdm_around():
    from tqdm import tqdm

    for _ in tqdm(iter(lambda: len(kept), 100), file=sys.stdout):
        work()


def tqdm_by_hand():
    from tqdm import tqdm

    with tqdm(total=100, file=sys.stdout) as bar:
        while len(kept) < 100:
            work()
            bar.update(1)


def data_loader():
    from torch.utils.data import DataLoader

    loader = DataLoader(range(60), 2, num_workers=2)
    for _epoch in range(4):
        for _ in loader:
            work()


def lightning():
    import lightning
    import torch

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch, index):
            time.sleep(0.05)
            return self.layer(batch).sum()

        def validation_step(self, batch, index):
            work(0.1)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    data = torch.utils.data.DataLoader
    trainer = lightning.Trainer(max_epochs=6, logger=False, enable_checkpointing=False, enable_progress_bar=False)
    trainer.fit(Model(), data(torch.rand(15, 4)), data(torch.rand(8, 4)))


def hugging_face():
    import torch
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Linear):
        def forward(self, values):
            work()
            return {"loss": super().forward(values).sum()}

    arguments = TrainingArguments(
        "out", num_train_epochs=4, per_device_train_batch_size=1, save_strategy="no", disable_tqdm=True
    )
    Trainer(Model(4, 1), arguments, train_dataset=[{"values": torch.rand(4)}] * 30).train()


def keras():
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    import numpy

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    keep = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: work())
    model.fit(numpy.ones((30, 4)), numpy.ones(30), batch_size=1, epochs=4, verbose=0, callbacks=[keep])


def optuna():
    import optuna

    def objective(trial):
        work()
        return trial.suggest_float("x", 0, 1)

    optuna.create_study(sampler=optuna.samplers.RandomSampler()).optimize(objective, n_trials=100)


def fastapi():
    import fastapi
    import httpx
    import uvicorn

    app = fastapi.FastAPI()

    @app.get("/health")
    async def health():
        return "ok"

    @app.get("/upload")
    def upload():
        kept.append(b"x" * 2_000_000)

    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))

    def call():
        with httpx.Client(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False, timeout=60
        ) as client:
            for path in ["/health", "/upload"] * 60:
                client.get(path)
                time.sleep(0.05)
        server.should_exit = True

    threading.Thread(target=call).start()
    server.run([listener])


def flask_app():
    import flask

    app = flask.Flask(__name__)

    @app.get("/upload")
    def upload():
        work(0)
        return "ok"

    return app


if __name__ == "__main__":
    globals()[sys.argv[1]]()
