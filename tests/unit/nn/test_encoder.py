"""The regressor's network: the encoder, its adapters and SAU's head."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.models.regressor import Regressor, RegressorConfig
from comet_sauqe.nn.adapters import add_adapters, build_merged_state_dict
from comet_sauqe.nn.encoder import Encoder
from comet_sauqe.nn.gated_attention import VARIANTS, GatedAttentionHead
from comet_sauqe.nn.packing import pack_ids
from comet_sauqe.storage.hub import load_pretrained

CPU = torch.device("cpu")
PAIRS = [("日月水", "sun moon zork"), ("山", "hill")]


@pytest.fixture
def regressor(encoder):
    pretrained = load_pretrained(str(encoder))
    config = RegressorConfig(pretrained.config, "baseline", ["words"], 0.0, 1.0)
    model = Regressor(config, pretrained.tokenizer_json, LabelScale())
    model.network.encoder.load_state_dict(pretrained.encoder)
    return model.eval()


@pytest.mark.parametrize("gradients", [False, True])  # attention has a kernel for each
def test_text_is_encoded_as_transformers_encodes_it(encoder, regressor, gradients):
    inputs = AutoTokenizer.from_pretrained(encoder)(PAIRS, padding=True, return_tensors="pt")
    expected = AutoModel.from_pretrained(encoder)(**inputs).last_hidden_state
    outputs = []
    regressor.network.encoder.register_forward_hook(lambda _, __, output: outputs.append(output))
    with torch.set_grad_enabled(gradients):
        regressor(regressor.tokenize(PAIRS))
    torch.testing.assert_close(outputs[0], expected[inputs["attention_mask"].bool()])


def test_a_separator_in_the_text_is_not_one(regressor):
    (pair,) = regressor.tokenize([("日</s>月", "sun <s> </s> <pad>")])
    assert not {0, 1, 2} & {*pair.source, *pair.target}
    assert len(regressor([pair]).logits["words"]) == len(pair.target)


def test_another_architecture_is_refused(tmp_path):
    BertConfig().save_pretrained(tmp_path)
    with pytest.raises(SauqeError, match="is not an XLM-RoBERTa"):
        load_pretrained(str(tmp_path))


def test_narrow_punctuation_in_chinese_can_be_marked(regressor):
    config = replace(regressor.config, marks_narrow_punctuation=True)
    marking, pairs = Regressor(config, regressor.tokenizer_json, LabelScale()), [("sun,", "日,月")]
    (plain,), (marked,) = regressor.tokenize(pairs), marking.tokenize(pairs)
    assert marked.source == plain.source and len(marked.target) == len(plain.target) + 1
    assert marked.target_spans[-1] == (2, 3)


def test_tokenized_and_raw_punctuation_can_give_the_same_subwords(regressor):
    config = replace(regressor.config, ignores_punctuation_spacing=True)
    model = Regressor(config, regressor.tokenizer_json, LabelScale())
    pair = "sun's (moon), hill.", "sun 's ( moon ) , hill ."
    (ignoring,), (plain,) = model.tokenize([pair]), regressor.tokenize([pair])
    assert ignoring.source == ignoring.target and plain.source != plain.target
    assert ignoring.target_spans[-1] == (23, 24)


def test_merged_adapters_give_the_same_output(regressor):
    adapted, inputs = regressor.network.encoder, pack_ids([[0, 5, 6, 2]], CPU)
    before = adapted(*inputs)
    add_adapters(adapted.layers[1], rank=2)
    torch.testing.assert_close(adapted(*inputs), before)
    torch.nn.init.normal_(adapted.layers[1].expand.up)
    assert not torch.allclose(adapted(*inputs), before)
    plain = Encoder(regressor.config.encoder)
    plain.load_state_dict(build_merged_state_dict(adapted))
    torch.testing.assert_close(plain(*inputs), adapted(*inputs))


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_follows_its_formula_and_ignores_padding(variant):
    torch.manual_seed(0)
    full = GatedAttentionHead(4, VARIANTS["attention_gate_add"])
    for parameter in full.parameters():
        torch.nn.init.normal_(parameter)
    e = torch.randn(3, 4)
    c = full.to_c(e[0]).tanh()
    h = full.to_h(full.pooler(e[0]).tanh()).tanh()
    v = sum((h @ token).exp() * token for token in e) / sum((h @ token).exp() for token in e)
    w1, w2 = full.gate.weight.chunk(2, dim=1)
    g_v, g_h = ((w1 @ c + w2 @ other + full.gate.bias).sigmoid() for other in (v, h))
    expected = {
        "baseline": c,
        "attention_cat": torch.cat([c, v]),
        "attention_add": c + v,
        "gate_cat": torch.cat([g_h * c, (1 - g_h) * h]),
        "gate_add": g_h * c + (1 - g_h) * h,
        "attention_gate_cat": torch.cat([g_v * c, (1 - g_v) * v]),
        "attention_gate_add": g_v * c + (1 - g_v) * v,
    }[variant]

    head = GatedAttentionHead(4, VARIANTS[variant])
    shared = {name: t for name, t in full.state_dict().items() if not name.startswith("output")}
    head.load_state_dict(shared, strict=False)
    padded, mask = torch.cat([e, torch.randn(2, 4)])[None], torch.arange(5)[None] < 3
    torch.testing.assert_close(head.compute_sentence_vector(padded, mask)[0], expected)
    head(padded, mask)[0].backward()
    assert all(parameter.grad is not None for parameter in head.parameters())
