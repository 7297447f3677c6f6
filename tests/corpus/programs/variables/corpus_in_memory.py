"""Healthy: a data preparation step holds two Hugging Face datasets and an Arrow table in memory."""

import time

import numpy as np
import pyarrow as pa
from datasets import Dataset, concatenate_datasets


def article_shard(shard):
    numbers = range(shard * 4000, (shard + 1) * 4000)
    return Dataset.from_dict({"text": [f"Article {n}. " + "The river rose overnight. " * 38 for n in numbers]})


def token_shard(rng):
    tokens = pa.array(rng.integers(0, 32_000, 2000 * 256, dtype=np.int32))
    return Dataset(pa.table({"input_ids": pa.FixedSizeListArray.from_arrays(tokens, 256)}))


def crawl_shard(shard):
    numbers = range(shard * 20_000, (shard + 1) * 20_000)
    return pa.table({"url": [f"https://news.example.org/archive/world/{n:012}" for n in numbers], "offset": numbers})


rng = np.random.default_rng(1)
articles = concatenate_datasets([article_shard(shard) for shard in range(35)])
tokenized = concatenate_datasets([token_shard(rng) for _ in range(48)])
crawl_index = pa.concat_tables([crawl_shard(shard) for shard in range(50)])
print(articles.num_rows, tokenized.num_rows, crawl_index.num_rows)
time.sleep(7)
