"""What the general rules for tiny models and their inputs get wrong, for each type."""

import attrs
import torch
from torch import randn


@attrs.frozen
class Tiny:
    """Stands for the tiny configuration of another type."""

    kind: str
    fields: dict = attrs.Factory(dict)


def ones(*shape):
    return torch.ones(shape, dtype=torch.long)


def ids(*shape):
    return torch.randint(3, 20, shape)


def each(kinds, value):
    return dict.fromkeys(kinds.split(), value)


# It takes the place of backbones from timm.
RESNET = {"model_type": "resnet", "embedding_size": 8, "hidden_sizes": [16] * 4, "depths": [1] * 4}

# For the parts of BLT, which take their mask ready made.
CAUSAL_MASK = torch.full((2, 1, 14, 14), -torch.inf).triu(1)

# These are compared with their default attention, `sdpa`, since their `eager` is missing or wrong.
WITHOUT_EAGER = {
    "qwen2_5_omni_dit",  # It has none.
    "moshi_depth",  # Given no padding mask it makes no causal one, so `eager` sees the future.
    *("grounding-dino", "mm-grounding-dino"),  # `eager` adds their boolean mask as 0 and 1.
}

# Types whose configuration cannot be made without arguments.
NO_DEFAULTS = {"aria", "gemma4_assistant"}

# Changes to a type's shrunken configuration, also where it is a part of another.
FIELDS = {
    **each("hunyuan_v1_dense hunyuan_v1_moe hunyuan_vl_text ministral", {"head_dim": 32}),
    **each("chameleon emu3", {"vocabulary_map": {"<image>": 300, "<|extra_200|>": 301}}),
    **each("glm5_next_text", {"index_kpool": 2}),
    "align_vision_model": {
        "width_coefficient": 0.1,
        "depth_coefficient": 0.1,
        "image_size": 64,
        "hidden_dim": 128,
    },
    "align": {"projection_dim": 32},
    "aria": {
        "text_config": Tiny("aria_text"),
        "vision_config": Tiny("idefics3_vision"),
        "projector_patch_to_query_dict": {16: 4},
    },
    "audio-spectrogram-transformer": {"max_length": 48, "num_mel_bins": 48},
    "bamba": {"attn_layer_indices": [1]},
    "blip-2": {"image_token_index": 300},
    **each("instructblip", {"image_token_index": 300}),
    **each("instructblipvideo", {"video_token_index": 300}),
    "dbrx": {"attn_config": {"rope_theta": 1e4, "clip_qkv": 8.0}},
    "granitemoehybrid": {"layer_types": ["linear_attention", "full_attention"]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "layoutlmv3": {"coordinate_size": 12, "shape_size": 8, "input_size": 64},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"], "num_dense_layers": 1},
    "llama4_vision_model": {"intermediate_size": 256, "projector_input_dim": 64},
    "mamba2": {"num_heads": 4, "n_groups": 1},
    "mobilebert": {"intra_bottleneck_size": 64, "true_hidden_size": 64},
    **each("llava_next llava_next_video llava_onevision", {"image_grid_pinpoints": [[56, 56]]}),
    **each("molmo2_adapter molmo3_adapter", {"vision_feature_layer": [0, 1]}),
    "efficientnet": {
        "width_coefficient": 0.1,
        "depth_coefficient": 0.1,
        "image_size": 64,
        "hidden_dim": 128,
    },
    "kosmos-2.5": {"latent_query_num": 4},
    "xcodec": {"codebook_dim": 128},
    "lw_detr": {
        "projector_scale_factors": [1.0],
        "num_feature_levels": 1,
        "d_model": 256,
    },
    "nemotron_h": {"n_groups": 1, "chunk_size": 8, "ssm_state_size": 8},
    "uvdoc": {"backbone_config": {"out_features": None, "out_indices": [1, 2, 3, 4, 5, 6]}},
    "swin": {"embed_dim": 24},
    "dac": {"encoder_hidden_size": 4},
    "oneformer": {"conv_dim": 64, "mask_dim": 64, "text_encoder_width": 64},
    "mask2former": {"feature_size": 64, "mask_feature_size": 64},
    "mllama_vision_model": {"intermediate_layers_indices": [0, 1], "vision_output_dim": 192},
    "mllama": {"text_config": {"cross_attention_layers": [1]}},
    **each("internvl_vision qianfan_ocr_vision", {"image_size": [56, 56]}),
    "vipllava": {"vision_feature_layers": [-2, -1]},
    "voxtral_encoder": {"intermediate_size": 256},
    "voxtral": {"audio_token_id": 300},
    **each("granite_speech granite_speech_plus", {"downsample_rate": 15}),
    **each("minicpm_ocr minicpmv4_6 minicpmv4_7", {"image_token_id": 300}),
    "blt": {"num_hidden_layers": 2},
    "cohere_asr_v2_alignment_head": {"word_timestamp_layer": 1},
    "cohere_compass_text": {
        "rope_parameters": {
            "full_attention": {
                "rope_type": "default",
                "rope_theta": 1e4,
                "mrope_section": [4, 4, 8],
            }
        }
    },
    "deepseek_ocr2_text": {"mlp_layer_types": ["dense", "sparse"]},
    "dory": {
        "num_hidden_layers": 6,
        "layer_types": [
            "sliding_attention",
            "mlp",
            "full_attention",
            "mlp",
            "sliding_attention",
            "mlp",
        ],
        "n_input_layers": 2,
        "n_recurrent_layers": 2,
        "n_output_layers": 2,
        "num_key_value_heads": 2,
    },
    "efficientloftr": {
        "out_features": [16, 16, 32, 256],
        "hidden_size": 256,
        "num_attention_heads": 8,
        "num_key_value_heads": 8,
    },
    "fun_asr_nano": {"adaptor_config": {"intermediate_size": 16}},
    "gemma3n_text": {"num_kv_shared_layers": 0},
    "granite4_vision": {
        "downsample_rate": "1/2",
        "deepstack_layer_map": [[-1, 0]],
        "spatial_target_layers": [],
        "image_grid_pinpoints": [[128, 128]],
    },
    "hrm_text": {"num_hidden_layers": 16, "num_layers_per_stack": 2},
    "hy_v4_vl_text": {"rope_parameters": {"mrope_section": [8, 8, 16]}},
    "kolibri1_1": {
        "num_hidden_layers": 3,
        "layer_types": ["sliding_attention", "indexed_attention", "sliding_attention"],
        "index_layers": [1],
        "kv_source_layers": [0, 1, 2],
        "index_pool_size": 16,
        "index_compression": 2,
        "index_num_local_tokens": 2,
        "index_num_sink_tokens": 2,
    },
    "muse_spark_audio": {
        "hidden_sizes": [16, 16, 32, 64],
        "depths": [1] * 4,
        "num_hidden_layers": 4,
    },
    "owlv2_vision_model": {"image_size": 64},
    "pix2struct_text_model": {"initializer_range": 0.02},
    "qwen2_5_omni_bigvgan": {"upsample_initial_channel": 128},
    "qwen3_omni_moe_talker_text": {"shared_expert_intermediate_size": 64},
    "qwen4_exp_text": {
        "indexer_n_heads": 2,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 32,
        "indexer_budget": 8,
        "indexer_compress_ratio": 2,
    },
    "sam2_hiera_det_model": {
        "image_size": [128, 128],
        "embed_dim_per_stage": [64, 128, 256, 512],
        "blocks_per_stage": [1, 2, 2, 1],
        "global_attention_blocks": [4],
        "window_size_per_stage": [8, 4, 4, 2],
    },
    "sam2_vision_model": {"backbone_channel_list": [512, 256, 128, 64]},
    "sam2": {
        "vision_config": {"backbone_feature_sizes": [[32, 32], [16, 16], [8, 8]]},
        "prompt_encoder_config": {"image_size": 128},
    },
    "sam3_tracker": {"vision_config": {"backbone_feature_sizes": [[16, 16], [8, 8], [4, 4]]}},
    "step3p5": {"sliding_window": 5},
    **each("t5gemma2_decoder t5gemma2_text t5gemma2_encoder", {"dropout_rate": 0.0}),
    "videoprism_vision_model": {"image_size": 72, "num_frames": 2},
    "apertus1p5": {
        "image_token_offset": 240,
        "audio_token_offset": 304,
        "vision_config": {"codebook_size": 64, "base_channels": 32},
        "audio_config": {"codebook_size": 64},
    },
    **each("bailing_hybrid kimi_linear", {"num_experts_per_token": 2, "num_experts": 4}),
    "clap_audio_model": {
        "patch_embeds_hidden_size": 8,
        "num_attention_heads": [1, 1, 1, 1],
        "hidden_size": 64,
    },
    "depth_pro": {"patch_size": 64},
    "diffusion_gemma_text": {"num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 64},
    "diffusion_gemma": {"canvas_length": 9},
    "dots3_note_vision_encoder": {"adapter_in_dim": 64, "adapter_out_dim": 64},
    **each("emu3_vqgan janus_vqgan", {"base_channels": 32, "codebook_size": 64, "num_patches": 4}),
    "lw_detr_vit": {"window_block_indices": [0], "image_size": 128},
    "rf_detr_dinov2": {"image_size": 112},
    "moonshine_streaming": {"num_key_value_heads": 2},
    **each("neucodec xcodec2", {"quantization_dim": 128, "encoder_hidden_size": 4}),
    "textnet": {"image_size": [64, 64]},
    "vivit": {"image_size": 64, "num_frames": 4},
    "xlstm": {"hidden_size": 128, "embedding_dim": 128},
    "xmod": {"default_language": "en_XX"},
    "chmv2": {"backbone_config": {"image_size": 32}},
    "dots3_note_audio_encoder": {
        "adapter_input_size": 64,
        "adapter_output_size": 64,
        "downsample_hidden_size": 4,
    },
    "falcon_h1": {"mamba_d_ssm": 64, "mamba_d_head": 16},
    "pp_doclayout_v2": {
        "class_thresholds": [0.5] * 25,
        "class_order": [*range(25)],
        "num_labels": 25,
    },
    **each("qwen2_5_omni_thinker qwen3_omni_moe_thinker", {"vision_start_token_id": 300}),
    "shieldgemma2": {"yes_token_index": 300, "no_token_index": 301},
    "yolos": {"image_size": [64, 64], "num_detection_tokens": 4},
    "zamba": {
        "num_hidden_layers": 4,
        "layers_block_type": ["linear_attention", "hybrid"] * 2,
        "attention_hidden_size": 128,
        "attention_head_dim": 64,
    },
    "zamba2": {
        "attention_hidden_size": 128,
        "attention_head_dim": 64,
        "mamba_headdim": 64,
        "chunk_size": 8,
        "num_hidden_layers": 2,
        "layers_block_type": ["linear_attention", "hybrid"],
        "hybrid_layer_ids": [1],
    },
    "zoedepth": {"bottleneck_features": 64, "num_relative_features": 32, "bin_embedding_dim": 32},
    "esm": {"pad_token_id": 1, "mask_token_id": 3},
}

# Inputs beside the text, in place of guessed images and sounds. None takes one away.
INPUTS = {
    "audio-spectrogram-transformer": lambda: {"input_values": randn(2, 48, 48)},
    "blip_2_qformer": lambda: {
        "query_embeds": randn(2, 8, 64),
        "encoder_hidden_states": randn(2, 12, 64),
    },
    "bridgetower_vision_model": lambda: {"image": randn(2, 3, 64, 64)},
    **each("clap clap_audio_model", lambda: {"input_features": randn(2, 1, 256, 64)}),
    "decision_transformer": lambda: {
        "states": randn(2, 8, 17),
        "actions": randn(2, 8, 4),
        "returns_to_go": randn(2, 8, 1),
        "timesteps": ids(2, 8),
    },
    "deepseek_ocr2_encoder": lambda: {"inputs_embeds": randn(2, 8, 64), "num_patches": 4},
    "dia": lambda: {"decoder_input_ids": ids(2, 9, 9)},
    "florence_vision": lambda: {"hidden_states": randn(2, 3, 64, 64)},
    "gemma3n_audio": lambda: {"audio_mel": randn(2, 72, 128), "audio_mel_mask": ones(2, 72) == 0},
    "idefics": lambda: {
        "pixel_values": randn(2, 1, 3, 56, 56),
        "image_attention_mask": ones(2, 14, 1),
    },
    "idefics2_perceiver": lambda: {"context": randn(2, 12, 64), "attention_mask": ones(2, 12)},
    "inkling_audio": lambda: {"audio_input_ids": ids(2, 8, 80) % 16},
    "kosmos-2": lambda: {
        "pixel_values": randn(2, 3, 56, 56),
        "input_ids": ids(2, 72),
        "attention_mask": ones(2, 72),
        "image_embeds_position_mask": ((torch.arange(72) - 36 + 0.5).abs() < 32).expand(2, -1),
    },
    "kosmos_2_5_vision_model": lambda: {
        "hidden_states": randn(2, 12, 64),
        "attention_mask": ones(2, 12),
    },
    **each(
        "mllama mllama_vision_model",
        lambda: {
            "pixel_values": randn(2, 1, 4, 3, 56, 56),
            "aspect_ratio_ids": ones(2, 1),
            "aspect_ratio_mask": ones(2, 1, 4),
        },
    ),
    **each("molmo2_vision molmo3_vision", lambda: {"pixel_values": randn(2, 729, 588)}),
    "moshi_depth": lambda: {
        "input_ids": ids(2, 7),
        "attention_mask": ones(2, 7),
        "last_hidden_state": randn(2, 7, 4096),
    },
    **each("musicgen_decoder musicgen_melody_decoder", lambda: {"input_ids": ids(8, 14)}),
    **each("musicgen musicgen_melody", lambda: {"decoder_input_ids": ids(8, 9)}),
    "muse_glimmer_assistant": lambda: {
        "noise_embeds": randn(2, 8, 64),
        "context_hidden_states": randn(2, 6, 256),
        "inputs_embeds": None,
        "attention_mask": ones(2, 14),
    },
    **each("patchtsmixer patchtst", lambda: {"past_values": randn(2, 32, 1)}),
    **each(
        "informer time_series_transformer",
        lambda: {
            "past_values": randn(2, 11),
            "past_time_features": randn(2, 11, 0),
            "past_observed_mask": torch.ones(2, 11),
            "future_values": randn(2, 4),
            "future_time_features": randn(2, 4, 0),
        },
    ),
    "dia_decoder": lambda: {"input_ids": ids(2, 14, 9), "encoder_hidden_states": randn(2, 12, 64)},
    "efficientloftr": lambda: {"pixel_values": randn(1, 2, 3, 64, 64)},
    "gemma4_audio": lambda: {
        "input_features": randn(2, 72, 128),
        "attention_mask": ones(2, 72) > 0,
    },
    **each(
        "granite_speech5_ctc granite_speech5_encoder",
        lambda: {"input_features": randn(2, 72, 320), "attention_mask": ones(2, 72)},
    ),
    "instructblipvideo": lambda: {"pixel_values": randn(2, 2, 3, 56, 56)},
    "janus_vqgan": lambda: {"pixel_values": randn(1, 3, 64, 64)},
    **each("liquid_codec liquid_codec_encoder", lambda: {"input_features": randn(2, 1923, 72)}),
    "liquid_codec_decoder": lambda: {"latents": randn(2, 48, 12)},
    **each(
        "neucodec xcodec2",
        lambda: {"input_values": randn(2, 1, 6400), "input_features": randn(2, 20, 160)},
    ),
    "phi4_multimodal_audio": lambda: {"hidden_states": randn(2, 72, 80), "mask": ones(2, 72) > 0},
    "pi0": lambda: {
        "state": randn(2, 32),
        "actions": randn(2, 50, 32),
        "pixel_values": randn(2, 1, 3, 56, 56),
        "pixel_attention_mask": ones(2, 1) > 0,
    },
    "pi05": lambda: {
        "actions": randn(2, 50, 32),
        "pixel_values": randn(2, 1, 3, 56, 56),
        "pixel_attention_mask": ones(2, 1) > 0,
    },
    "pix2struct": lambda: {
        "flattened_patches": randn(2, 12, 66).abs(),
        "attention_mask": ones(2, 12),
    },
    "pix2struct_vision_model": lambda: {
        "flattened_patches": randn(2, 12, 66).abs(),
        "attention_mask": ones(2, 12),
    },
    "pp_ocrv5_mobile_rec": lambda: {"pixel_values": randn(2, 3, 96, 96)},
    **each(
        "qwen2_5_omni_audio_encoder qwen3_omni_moe_audio_encoder",
        lambda: {
            "input_features": randn(128, 144),
            "feature_lens": 72 * ones(2),
            "aftercnn_lens": 36 * ones(2),
        },
    ),
    "qwen2_5_omni_dit": lambda: {
        "hidden_states": randn(1, 8, 80),
        "condition_vector": randn(1, 8, 80),
        "speaker_embedding": randn(1, 8, 192),
        "quantized_code": ids(1, 4),
        "time_step": torch.ones(()),
    },
    **each("qwen2_audio_encoder voxtral_encoder", lambda: {"input_features": randn(2, 128, 72)}),
    "moss_transcribe_diarize_audio": lambda: {"input_features": randn(2, 80, 72)},
    "qwen3_omni_moe_talker_code_predictor": lambda: {
        "input_ids": None,
        "inputs_embeds": randn(2, 14, 64),
    },
    "timesfm": lambda: {
        "past_values": randn(2, 128),
        "past_values_padding": ones(2, 128) * 0,
        "freq": ones(2, 1),
    },
    "timesfm2_5": lambda: {"past_values": randn(2, 128)},
    "diffusion_gemma": lambda: {"decoder_attention_mask": ones(2, 14 + 9)},
    "muse_spark_audio": lambda: {"input_values": randn(2, 19200)},
    "omdet-turbo": lambda: {
        "pixel_values": randn(1, 3, 64, 64),
        "classes_input_ids": ids(2, 6),
        "classes_attention_mask": ones(2, 6),
        "tasks_input_ids": ids(1, 6),
        "tasks_attention_mask": ones(1, 6),
        "classes_structure": 2 * ones(1),
    },
    "qwen3_omni_moe_talker_text": lambda: {"input_ids": None, "inputs_embeds": randn(2, 14, 64)},
    "wavtokenizer_encoder": lambda: {"input_values": randn(2, 1, 6400)},
    "vibevoice_acoustic_tokenizer_encoder": lambda: {"hidden_states": randn(2, 1, 6400)},
    "vibevoice_acoustic_tokenizer_decoder": lambda: {"hidden_states": randn(2, 64, 2)},
    "oneformer": lambda: {"pixel_values": randn(2, 3, 64, 64), "task_inputs": ids(2, 77)},
    "lw_detr": lambda: {"pixel_values": randn(1, 3, 128, 128)},
    **each("grounding-dino mm-grounding-dino", lambda: {"pixel_values": randn(2, 3, 128, 128)}),
    "mask2former": lambda: {"pixel_values": randn(2, 3, 64, 64)},
    "voxtral": lambda: {"input_features": randn(2, 128, 72)},
    **each("granite_speech granite_speech_plus", lambda: {"input_features": randn(2, 15, 160)}),
    "udop": lambda: {"bbox": torch.rand(2, 14, 4)},
    **each(
        "evolla EvollaModel",
        lambda: {"protein_input_ids": ids(2, 10), "protein_attention_mask": ones(2, 10)},
    ),
    **each(
        "canary_decoder cohere_asr_v2_decoder t5gemma2_decoder",
        lambda: {"encoder_hidden_states": randn(2, 12, 64)},
    ),
    **each(
        "sam3_detr_encoder sam3_lite_text_detr_encoder",
        lambda: {
            "vision_features": [randn(2, 64, 4, 4)],
            "vision_pos_embeds": [randn(2, 64, 4, 4)],
            "text_features": randn(2, 8, 64),
            "text_mask": ones(2, 8) > 0,
        },
    ),
    **each(
        "sam3_detr_decoder sam3_lite_text_detr_decoder",
        lambda: {
            "vision_features": randn(2, 16, 64),
            "vision_pos_encoding": randn(2, 16, 64),
            "text_features": randn(2, 8, 64),
            "text_mask": ones(2, 8) > 0,
            "spatial_shapes": 4 * ones(1, 2),
        },
    ),
    **each(
        "sam3_mask_decoder sam3_lite_text_mask_decoder",
        lambda: {
            "decoder_queries": randn(2, 5, 64),
            "backbone_features": [randn(2, 64, side, side) for side in (16, 8, 4)],
            "encoder_hidden_states": randn(2, 16, 64),
            "prompt_features": randn(2, 8, 64),
            "prompt_mask": ones(2, 8) > 0,
        },
    ),
    "unlimited_ocr_vision_encoder": lambda: {"patch_embeds": randn(2, 64, 4, 4)},
    **each(
        "molmo2_adapter molmo3_adapter",
        lambda: {"image_features": randn(2, 16, 128), "pooled_patches_idx": ids(6, 4)},
    ),
    "blt_local_encoder": lambda: {
        "attention_mask": CAUSAL_MASK,
        "patch_ids": ids(2, 14) % 3,
        "num_patches": 3,
    },
    "blt_local_decoder": lambda: {
        "attention_mask": CAUSAL_MASK,
        "inputs_embeds": randn(2, 14, 64),
        "patch_embeds": randn(2, 3, 64),
    },
    "blt_global_transformer": lambda: {
        "inputs_embeds": randn(2, 14, 64),
        "position_ids": torch.arange(14)[None],
        "attention_mask": CAUSAL_MASK,
    },
    "depth_pro": lambda: {"pixel_values": randn(1, 3, 256, 256)},
    "dots3_note_audio_encoder": lambda: {
        "input_features": randn(2, 128, 72),
        "chunk_sample_lengths": torch.tensor([11520, 8000]),
    },
    **each(
        "inkling2 inkling2_loop inkling2_vision",
        lambda: {
            "pixel_values": randn(8, 40, 40, 3),
            "image_grid_thw": torch.tensor([[1, 2, 2]] * 2),
        },
    ),
    "inkling_vision": lambda: {"pixel_values": randn(2, 2, 40, 40, 3)},
    "jev": lambda: {
        "input_ids": ids(1, 14),
        "marks": torch.tensor([[9]]),
        "num_options": 2 * ones(1, 1),
        "question_type_ids": 0 * ones(1, 1),
    },
    "kyutai_speech_to_text": lambda: {"input_ids": ids(2, 14, 33)},
    **each(
        "mimi_decoder pocket_tts_audio_tokenizer_decoder", lambda: {"latents": randn(2, 64, 12)}
    ),
    **each(
        "nemo_speechlm nemotron3_5_transcribe_audio",
        lambda: {"input_features": randn(2, 72, 128), "input_features_mask": ones(2, 72)},
    ),
    "qwen2_5_omni_bigvgan": lambda: {"mel_spectrogram": randn(1, 80, 4)},
    **each(
        "qwen2_5_omni_thinker qwen3_omni_moe_thinker",
        lambda: {"input_features": randn(2, 128, 72), "feature_attention_mask": ones(2, 72)},
    ),
    "voxtral_realtime": lambda: {"input_features": randn(2, 128, 112)},
    "voxtral_realtime_text": lambda: {"t_cond": randn(1, 1, 64)},
    "xclip_vision_model": lambda: {"pixel_values": randn(4, 3, 128, 128)},
    "xcodec": lambda: {"input_values": randn(2, 1, 6400)},
    "kosmos-2.5": lambda: {
        "flattened_patches": randn(2, 12, 66).abs(),
        "image_embeds_position_mask": (torch.arange(14) // 4 == 1).long().expand(2, -1),
    },
}
