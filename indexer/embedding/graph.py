"""Writes a BERT or ModernBERT encoder, or a BERT cross-encoder, as an ONNX graph for one unpadded text.

Writing the graph directly takes a second where a general export takes half a minute, uses onnxruntime's fused
attention and rotary kernels, and leaves the token table outside, to be mapped from disk.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import MAX_TOKENS

FUSED = "com.microsoft"


class Unsupported(Exception):
    """The model has a part that this module cannot write."""


class Precision(NamedTuple):
    """The bits per weight, where 32 means float.

    `bits` is for most matrix products. `spiky_bits` is for those whose inputs have outliers, which suffer most from
    rounding.
    """

    bits: int
    spiky_bits: int


def array(tensor: Any) -> Vectors:
    """Return a torch tensor as a float32 array."""
    return np.asarray(tensor.detach().numpy(), dtype=np.float32)


class Graph:
    """An ONNX graph that is being built. Its methods take and return the names of values.

    `peaks` holds, for each linear module, the largest magnitude that each of its input channels was seen to reach.
    """

    def __init__(self, precision: Precision, peaks: Mapping[Any, Vectors]) -> None:
        self.bits = precision.bits
        self.spiky_bits = precision.spiky_bits
        self.peaks = peaks
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, order="C"), name))
        return name

    def many(self, count: int, kind: str, *inputs: Any, **attributes: Any) -> list[str]:
        """Add a node with several outputs. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"v{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one output."""
        return self.many(1, kind, *inputs, **attributes)[0]

    def smoothquant_scale(self, module: Any) -> Vectors:
        """Return the SmoothQuant scale: a linear module's input channels are multiplied by it, and its weights divided.

        All channels are rounded on one scale, so a few large ones would drown the rest. This lets the weights take over
        half of each channel's range. Without a module, or in float32, the scale is one.
        """
        if module is None or self.bits == 32:
            return np.ones(1, dtype=np.float32)
        weights = np.abs(array(module.weight)).max(axis=0)
        ratios = np.maximum(weights, 1e-5) / np.maximum(self.peaks[module], 1e-5)
        return np.asarray(np.sqrt(ratios), dtype=np.float32)

    def smooth(self, x: str, feeds: Any) -> str:
        """Apply the SmoothQuant scale of the module `feeds`, where no earlier step can do so for free."""
        return x if self.bits == 32 else self.op("Mul", x, self.smoothquant_scale(feeds))

    def norm(self, x: str, module: Any, feeds: Any = None) -> str:
        """Add a layer normalisation, into which the SmoothQuant scale of the module `feeds` is folded."""
        scale = self.smoothquant_scale(feeds)
        terms = [array(term) * scale for term in (module.weight, module.bias) if term is not None]
        return self.op("LayerNormalization", x, *terms, epsilon=module.eps)

    def linear(self, x: str, module: Any, rows: slice = slice(None), feeds: Any = None, spiky: bool = False) -> str:
        """Add the given rows of a linear module, whose SmoothQuant scale `x` already has.

        The scale of the next module, `feeds`, is folded into the weights. `spiky` is for inputs in which a few tokens
        dwarf the others.
        """
        output_scale = self.smoothquant_scale(feeds)
        weight = (array(module.weight)[rows] / self.smoothquant_scale(module)).T * output_scale
        bias = [] if module.bias is None else [array(module.bias)[rows] * output_scale]
        bits = self.spiky_bits if spiky else self.bits
        if bits == 32:
            product = self.op("MatMul", x, weight)
        else:
            scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / np.float32(2 ** (bits - 1) - 1)
            rounded = np.rint(weight / scale).astype(np.int8)
            if not spiky:
                return self.op("DynamicQuantizeMatMul", x, rounded, scale, "", *bias, domain=FUSED)
            # Every token is brought to one size before it is rounded, and given its own back afterwards.
            ones = np.ones(len(weight), dtype=np.float32)
            x, factor = self.many(2, "SimplifiedLayerNormalization", x, ones, epsilon=1e-12, axis=-1, stash_type=1)
            product = self.op("Div", self.op("DynamicQuantizeMatMul", x, rounded, scale, domain=FUSED), factor)
        return self.op("Add", product, *bias) if bias else product

    def activation(self, x: str, name: str) -> str:
        if name == "gelu":
            return self.op("Gelu", x, domain=FUSED)
        if name in ("silu", "swish"):
            return self.op("QuickGelu", x, alpha=1.0, domain=FUSED)
        raise Unsupported(f"its activation is {name}")

    def first_tokens(self, x: str, count: int | None) -> str:
        """Keep so many tokens at most. None keeps all."""
        return x if count is None else self.op("Slice", x, [0], [count], [1])

    def attention(self, query: str, key: str, value: str, heads: int, mask: str = "") -> str:
        return self.op("Attention", query, key, value, mask, q_num_heads=heads, kv_num_heads=heads)

    def finish(self, output: str, width: int, output_width: int) -> ModelProto:
        tokens = helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "length", width])
        vector = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, output_width])
        graph = helper.make_graph(self.nodes, "encoder", [tokens], [vector], self.constants)
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=11)


def _bert(graph: Graph, model: Any, length: str, first_only: bool) -> str:
    """Add BERT's layers, and return the name of the last hidden states."""
    config = model.config
    embeddings = model.embeddings
    positions = array(embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0])
    x = graph.op("Add", "tokens", graph.op("Slice", positions[:MAX_TOKENS], [0], length, [0]))
    x = graph.norm(x, embeddings.LayerNorm)
    for layer in model.encoder.layer:
        heads = layer.attention.self
        merge = layer.attention.output.dense
        up = layer.intermediate.dense
        down = layer.output.dense
        key = graph.linear(graph.smooth(x, heads.key), heads.key)
        value = graph.linear(graph.smooth(x, heads.value), heads.value, feeds=merge)
        if first_only and layer is model.encoder.layer[-1]:
            x = graph.first_tokens(x, 1)
        query = graph.linear(graph.smooth(x, heads.query), heads.query)
        mixed = graph.attention(query, key, value, config.num_attention_heads)
        x = graph.op("Add", x, graph.linear(mixed, merge))
        x = graph.norm(x, layer.attention.output.LayerNorm)
        wide = graph.linear(graph.smooth(x, up), up)
        wide = graph.activation(wide, config.hidden_act)
        x = graph.op("Add", x, graph.linear(graph.smooth(wide, down), down, spiky=True))
        x = graph.norm(x, layer.output.LayerNorm)
    return x


def _tokens_needed(config: Any, first_only: bool) -> list[int | None]:
    """Return how many of the first tokens count before each layer, and after the last. None stands for all.

    If the first token alone is pooled, the sliding layers at the end see only as far as their windows add up to.
    """
    needed: list[int | None] = [1 if first_only else None]
    for kind in reversed(config.layer_types[1:]):
        after = needed[0]
        needed.insert(0, after + config.sliding_window if after and kind == "sliding_attention" else None)
    return [None, *needed]


def _modernbert(graph: Graph, model: Any, length: str, first_only: bool) -> str:
    """Add ModernBERT's layers, and return the name of the last hidden states."""
    config = model.config
    width = config.hidden_size
    inner = config.intermediate_size
    heads = config.num_attention_heads
    positions = np.arange(MAX_TOKENS, dtype=np.float32)
    rotations = {}
    for kind in sorted(set(config.layer_types)):
        angles = np.outer(positions, array(getattr(model.rotary_emb, f"{kind}_inv_freq")))
        rotations[kind] = (graph.constant([0]), graph.constant(np.cos(angles)), graph.constant(np.sin(angles)))
    far = np.abs(positions[:, None] - positions) > config.sliding_window
    window_mask = np.where(far, -1e4, 0).astype(np.float32)[None, None]
    sliding_mask = graph.op("Slice", window_mask, [0, 0], graph.op("Concat", length, length, axis=0), [2, 3])

    x = graph.norm("tokens", model.embeddings.norm)
    needed = _tokens_needed(config, first_only)
    for layer, kind, (reads, writes) in zip(model.layers, config.layer_types, pairwise(needed), strict=True):
        qkv = layer.attn.Wqkv
        normed = graph.smooth(x, qkv) if layer is model.layers[0] else graph.norm(x, layer.attn_norm, feeds=qkv)
        key = graph.linear(normed, qkv, slice(width, 2 * width))
        value = graph.linear(normed, qkv, slice(2 * width, None), feeds=layer.attn.Wo)
        mask = sliding_mask if kind == "sliding_attention" else ""
        x = graph.first_tokens(x, writes)
        normed = graph.first_tokens(normed, writes)
        if mask and writes:
            mask = graph.op("Slice", mask, [0, 0], [writes, reads or MAX_TOKENS], [2, 3])
        query = graph.linear(normed, qkv, slice(width))
        query = graph.op("RotaryEmbedding", query, *rotations[kind], domain=FUSED)
        key = graph.op("RotaryEmbedding", key, *rotations[kind], domain=FUSED)
        mixed = graph.attention(query, key, value, heads, mask)
        x = graph.op("Add", x, graph.linear(mixed, layer.attn.Wo))
        normed = graph.norm(x, layer.mlp_norm, feeds=layer.mlp.Wi)
        wide = graph.activation(graph.linear(normed, layer.mlp.Wi, slice(inner)), config.hidden_activation)
        wide = graph.op("Mul", wide, graph.linear(normed, layer.mlp.Wi, slice(inner, None), feeds=layer.mlp.Wo))
        x = graph.op("Add", x, graph.linear(wide, layer.mlp.Wo, spiky=True))
    return graph.norm(x, model.final_norm)


def write_graph(model: Any, pooling: str, precision: Precision, peaks: Mapping[Any, Vectors]) -> bytes:
    """Serialise the graph that takes a text's token embeddings and gives its pooled vector."""
    writer = {"bert": _bert, "modernbert": _modernbert}.get(model.config.model_type)
    if writer is None:
        raise Unsupported(f"its architecture is {model.config.model_type}")
    if pooling not in ("cls", "mean"):
        raise Unsupported(f"its pooling is {pooling}")
    graph = Graph(precision, peaks)
    # With CLS pooling the last layer gives the first token only, and the mean of that one row is itself.
    first_only = pooling == "cls"
    length = graph.op("Shape", "tokens", start=1, end=2)
    states = writer(graph, model, length, first_only)
    pooled = graph.op("ReduceMean", states, [1], keepdims=0)
    width = model.config.hidden_size
    return bytes(graph.finish(pooled, width, width).SerializeToString())


def write_pair_graph(classifier: Any, precision: Precision, peaks: Mapping[Any, Vectors]) -> bytes:
    """Serialise the graph that takes the token embeddings of a question and a passage, and gives their logit."""
    if classifier.config.model_type != "bert":
        raise Unsupported(f"its architecture is {classifier.config.model_type}")
    graph = Graph(precision, peaks)
    length = graph.op("Shape", "tokens", start=1, end=2)
    first = graph.op("Flatten", _bert(graph, classifier.bert, length, first_only=True))

    def dense(x: str, module: Any) -> str:
        return graph.op("Gemm", x, array(module.weight), array(module.bias), transB=1)

    pooled = graph.op("Tanh", dense(first, classifier.bert.pooler.dense))
    logit = dense(pooled, classifier.classifier)
    return bytes(graph.finish(logit, classifier.config.hidden_size, 1).SerializeToString())
