"""A Llama of two layers with seeded weights, whose tokens are bytes."""

from pathlib import Path

import gguf
import numpy as np

LAYERS = 2
# Rows of 256 elements are the shortest that the K-quants take.
EMBEDDING, FEED_FORWARD = 256, 512
HEADS, KEY_VALUE_HEADS = 4, 2


def write(path: Path) -> None:
    """Writes the model as GGUF, with matrices of 16-bit floats."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(EMBEDDING)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_VALUE_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)

    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    kind = gguf.TokenType
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([kind.UNKNOWN, kind.CONTROL, kind.CONTROL] + [kind.BYTE] * 256)

    random = np.random.default_rng(6)
    for name, shape in shapes(len(tokens)).items():
        if len(shape) == 1:
            weights = random.uniform(0.5, 1.5, shape).astype(np.float32)
            writer.add_tensor(f"{name}.weight", weights)
        else:
            # This spread keeps the variance of a vector as it goes through the matrix.
            matrix = random.normal(0, shape[1] ** -0.5, shape).astype(np.float16)
            writer.add_tensor(f"{name}.weight", matrix)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def shapes(vocabulary: int) -> dict[str, tuple[int, ...]]:
    key_value = EMBEDDING // HEADS * KEY_VALUE_HEADS
    layer = {
        "attn_norm": (EMBEDDING,),
        "attn_q": (EMBEDDING, EMBEDDING),
        "attn_k": (key_value, EMBEDDING),
        "attn_v": (key_value, EMBEDDING),
        "attn_output": (EMBEDDING, EMBEDDING),
        "ffn_norm": (EMBEDDING,),
        "ffn_gate": (FEED_FORWARD, EMBEDDING),
        "ffn_up": (FEED_FORWARD, EMBEDDING),
        "ffn_down": (EMBEDDING, FEED_FORWARD),
    }
    return {
        "token_embd": (vocabulary, EMBEDDING),
        **{f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()},
        "output_norm": (EMBEDDING,),
        "output": (vocabulary, EMBEDDING),
    }
