"""Tiny forms of public architectures give eager's results and gradients when they are compiled."""

import pytest

pytest.importorskip("transformers")

from tests.pytorch.compiler import architectures

pytestmark = pytest.mark.slow

OF_TRANSFORMERS = """
    big_bird bigbird_pegasus blip_text_model blt_patcher bridgetower_text_model camembert
    clap_text_model cohere2 cohere_asr_v2_decoder cohere_compass_text colmodernvbert colqwen2
    convbert csm data2vec-vision dia_decoder diffllama diffusion_gemma_text distilbert dots1 emu3
    ernie4_5 ernie4_5_moe esm gemma2 gemma4 glm4 glm4_moe glm4_moe_lite glm4v_moe_vision
    glm4v_vision glm_image gpt_neox gpt_neox_japanese gptj granite_docling_vision
    granite_speech5_ctc granitemoe hunyuan_v1_moe hy_v4_vl_vision ibert ijepa imagegpt iquestcoder
    jais2 jina_embeddings_v3 kosmos_2_5_text_model kosmos_2_text_model kosmos_2_vision_model laguna
    lara_mini lfm3 lfm3_vl_vision longcat_flash longt5 luke marian mellum mgp-str mimo_v2_flash
    minicpm_ocr_vision minimax_m3_vl_vision mllama_vision_model mobilenet_v1 molmo2_text mt5
    muse_glimmer_assistant musicgen_melody nemotron3_diarization nemotron_h_omni owlv2_text_model
    owlv2_vision_model parakeet_ctc parakeet_encoder parakeet_tdt patchtsmixer pe_audio_encoder phi3
    pix2struct pix2struct_vision_model pocket_tts pp_formulanet_text pp_formulanet_vision
    qwen2_5_vl_text qwen2_5_vl_vision qwen2_moe qwen3 qwen3_next radio roberta-prelayernorm roc_bert
    roformer sam3_detr_encoder sam3_lite_text_detr_encoder sam3_mask_decoder sam3_vit_model
    sam_hq_vision_model seed_oss sew-d siglip2 siglip2_vision_model smolvlm_vision superpoint t5
    table-transformer trocr unispeech unlimited_ocr unlimited_ocr_sam_vision_model vaultgemma
    vision-text-dual-encoder vit_msn vitdet wav2vec2 wavlm wavtokenizer xclip_vision_model xglm
    xlm-roberta yoso zamba2
"""
OF_TIMM = """
    convnext_atto convnextv2_atto dla46_c edgenext_xx_small fasternet_t0 hgnetv2_b0 lcnet_035
    mnasnet_small mobilenetv2_050 mobilenetv3_small_050 mobilenetv4_conv_small poolformer_s12
    pvt_v2_b0 regnety_002 resnest14d resnet18 resnet26d resnext26ts seresnet18 skresnet18
    starnet_s050 test_byobnet test_convnext2 test_efficientnet_evos test_efficientnet_gn
    test_mambaout test_nfnet test_resnet test_vit test_vit2 tinynet_e vit_tiny_patch16_224
"""


def assert_as_eager(model, inputs, **options):
    fault, watched = architectures.difference_from_eager(model, inputs, **options)
    assert fault is None
    assert watched.regions


@pytest.mark.sweep(1)
@pytest.mark.parametrize("kind", OF_TRANSFORMERS.split())
def test_transformers(fusing, kind):
    assert_as_eager(*architectures.from_transformers(kind))


@pytest.mark.sweep(0)
@pytest.mark.parametrize("kind", ["llama", "gpt2", "bert", "t5", "vit", "mobilenet_v2", "whisper"])
def test_with_dynamic_shapes(fusing, kind):
    assert_as_eager(*architectures.from_transformers(kind), dynamic=True)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("name", OF_TIMM.split())
def test_timm(fusing, name):
    assert_as_eager(*architectures.from_timm(name))
