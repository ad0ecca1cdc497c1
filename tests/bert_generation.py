"""The summarization paper's own architecture, from transformers, with the weights of one of radbench's summarizers."""

import transformers

ATTENTION = {
    "query": "self.query",
    "key": "self.key",
    "value": "self.value",
    "output": "output.dense",
    "norm": "output.LayerNorm",
}
PARTS = {
    "attentions": ("attention", ATTENTION),
    "cross_attentions": ("crossattention", ATTENTION),
    "feed_forwards": ("", {"expand": "intermediate.dense", "contract": "output.dense", "norm": "output.LayerNorm"}),
}


def bert_generation_of(model):
    shape = model.encoder.attentions[0].shape

    def config(words, **more):
        return transformers.BertGenerationConfig(
            vocab_size=words.num_embeddings,
            hidden_size=shape.width,
            num_hidden_layers=len(model.encoder.attentions),
            num_attention_heads=shape.heads,
            intermediate_size=shape.feed_forward,
            max_position_embeddings=model.encoder.positions.num_embeddings,
            layer_norm_eps=shape.norm_epsilon,
            bos_token_id=model.start_token,
            eos_token_id=model.end_tokens[0],
            **more,
        )

    encoder = transformers.BertGenerationEncoder(config(model.source_words))
    decoder = transformers.BertGenerationDecoder(config(model.target_words, is_decoder=True, add_cross_attention=True))
    for theirs, stack, words in (
        (encoder, model.encoder, model.source_words),
        (decoder.bert, model.decoder, model.target_words),
    ):
        embeddings = theirs.embeddings
        pairs = [
            (embeddings.word_embeddings, words),
            (embeddings.position_embeddings, stack.positions),
            (embeddings.LayerNorm, stack.norm),
        ]
        for group, (prefix, names) in PARTS.items():
            for layer, ours in zip(theirs.encoder.layer, getattr(stack, group, ()), strict=False):
                pairs += [
                    (layer.get_submodule(f"{prefix}.{name}".lstrip(".")), getattr(ours, part))
                    for part, name in names.items()
                ]
        for target, source in pairs:
            target.load_state_dict(source.state_dict())
    decoder.lm_head.decoder.bias.data.copy_(model.output_bias)
    return transformers.EncoderDecoderModel(encoder=encoder, decoder=decoder)
