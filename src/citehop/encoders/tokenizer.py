"""A checkpoint's tokenizer, also where it ships only vocabulary files."""

from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from citehop.core.errors import EncoderError
from citehop.encoders.checkpoint import read_json


def load_tokenizer(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    elif (folder / "merges.txt").is_file():
        tokenizer = Tokenizer(models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt")))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        ends = [(token, tokenizer.token_to_id(token)) for token in ("</s>", "<s>")]
        tokenizer.post_processor = processors.RobertaProcessing(*ends, add_prefix_space=False)
    elif (folder / "vocab.txt").is_file():
        lowercase = read_json(folder / "tokenizer_config.json").get("do_lower_case", True)
        tokenizer = Tokenizer(models.WordPiece.from_file(str(folder / "vocab.txt"), unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        ends = [(token, tokenizer.token_to_id(token)) for token in ("[SEP]", "[CLS]")]
        tokenizer.post_processor = processors.BertProcessing(*ends)
    else:
        raise EncoderError("it has no tokenizer.json, vocab.txt or merges.txt")
    if isinstance(tokenizer.post_processor, processors.RobertaProcessing):
        tokenizer.post_processor.trim_offsets = False  # the halves of a pair are encoded apart, and it would trim twice
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
