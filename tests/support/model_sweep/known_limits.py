"""The types for which the sweep accepts less than agreement, each with its reason."""

from tests.support.model_sweep.special_cases import each

REFUSED_THOUGH_SDPA_IS_ACCEPTED = {
    **each(
        "data2vec-vision granite_speech_encoder granite_speech_plus_encoder",
        "it has only attention code of its own",
    ),
    **each(
        "sam sam_vision_model sam_hq sam_hq_vision_model deepseek_vl_hybrid "
        "deepseek_ocr2 deepseek_ocr2_vision deepseek_ocr2_sam_vision_model "
        "unlimited_ocr unlimited_ocr_vision unlimited_ocr_sam_vision_model",
        "SAM's image encoder has a class for `eager`, one for `sdpa`, and no other",
    ),
    **each("minimax_m3_vl minimax_m3_vl_text", "it gives custom attention no mask"),
    "rag": "it does not pass the name on to its parts",
}

# The sweep has found no way to run these even under `eager`, or to see their attention.
NOT_COMPARED = {
    **each(
        "edgetam_video sam2_video sam3_tracker_video sam3_video",
        "it takes a tracking state that its processor fills with frames and prompts",
    ),
    **each(
        "glm_image_vqmodel qwen2_5_omni qwen3_omni_moe",
        "it has no `forward`",
    ),
    **each(
        "gemma4_assistant gemma4_unified_assistant",
        "its default configuration is not valid, and it takes another model's keys and values",
    ),
    **each(
        "pp_ocrv5_server_det pp_ocrv6_medium_det pp_ocrv6_small_det",
        "its default configuration does not run; it has no attention over tokens",
    ),
    **each(
        "timm_backbone omdet-turbo edgetam edgetam_vision_model fast_vlm gemma3n gemma3n_vision "
        "perception_lm pe_video pe_video_encoder pe_audio_video pe_audio_video_encoder",
        "its tower comes from timm, whose models the sweep cannot shrink",
    ),
    "esmfold2": "its widths are tied to its many features of atoms",
    "kosmos_2_5_vision_model": "it runs its `eager` code under any name",
    "qwen2_5_omni_token2wav": "it only samples; its two parts are types of their own",
    "wavtokenizer_encoder": "it gives only codes; it has no attention",
    "weathernext2": "it needs the mesh of the globe that its checkpoint holds",
    "xcodec": "its quantizer hides any change in its attention",
}
