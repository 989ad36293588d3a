from collections import Counter
from itertools import chain

import numpy as np

from huiying.chat.tokens import reply_ids
from huiying.pipeline.training.networks import log_frequencies
from huiying.text.vocabulary import SPECIALS, Vocabulary


def test_the_output_bias_starts_from_the_tokens_that_are_trained_on():
    texts = [["小猫", "猫"], ["猫猫", "鹿"], ["小猫"]]
    vocabulary = Vocabulary([*SPECIALS, "猫", "小猫", "狗"], spell=True)
    tokens = [token for words in texts for token in reply_ids(vocabulary, words)]
    seen = np.bincount(tokens, minlength=len(vocabulary)) + 1
    found = log_frequencies(vocabulary, Counter(chain(*texts)), len(texts))
    np.testing.assert_allclose(np.exp(found), seen / seen.sum(), rtol=1e-5)
