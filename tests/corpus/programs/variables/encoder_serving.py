"""Healthy: a search service holds a BERT built from a config, passage vectors and their token ids."""

import time

import torch
from transformers import BertConfig, BertModel


class SearchService:
    def __init__(self):
        config = BertConfig(hidden_size=512, num_hidden_layers=6, num_attention_heads=8, intermediate_size=2048)
        self.encoder = BertModel(config).eval()
        self.passage_vectors = torch.rand(45_000, 512)
        self.passage_tokens = torch.randint(config.vocab_size, (45_000, 160))

    @torch.inference_mode()
    def search(self, query):
        vector = self.encoder(query[None]).pooler_output[0]
        return (self.passage_vectors @ vector).topk(5).indices


service = SearchService()
for number in range(3):
    service.search(service.passage_tokens[number, :12])
time.sleep(3)
