"""Columns of text as numbers."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.utils.extmath import randomized_svd

MAX_LETTERS = 2000  # of a text, after which the rest is ignored
MAX_SPELT_OUT = 10**6  # letters in all sentences, beyond which reading their runs takes seconds
MAX_TERMS = 20_000
NAME_TOPICS = 15  # singular vectors for a column of short texts
SENTENCE_TOPICS = 30  # the same for a column of sentences
SENTENCE_WORDS = 8  # texts with so many words on average are sentences


class TextEncoder(TransformerMixin, BaseEstimator):
    """The TF-IDF weights of a text's terms: runs of a few letters, and in sentences also words and their pairs.

    With `is_dense` it gives their leading singular vectors (latent semantic analysis) and the text's length,
    which trees learn from better. Equal texts are read once.
    """

    def __init__(self, is_dense: bool = False) -> None:
        self.is_dense = is_dense

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        codes, texts = _distinct(X)
        has_sentences = bool(np.mean([text.count(" ") + 1 for text in texts]) >= SENTENCE_WORDS)
        tf_idf = partial(TfidfVectorizer, min_df=2, max_features=MAX_TERMS, sublinear_tf=True)
        words, letters = (
            tf_idf(ngram_range=(1, 2)),
            tf_idf(analyzer="char_wb", ngram_range=(2 if has_sentences else 3, 4)),
        )
        if not has_sentences:
            self.terms_ = letters
        else:
            self.terms_ = make_union(words, letters) if sum(map(len, texts)) <= MAX_SPELT_OUT else words
        try:
            weights = self.terms_.fit_transform(texts)
        except ValueError:  # no term comes twice
            self.terms_, weights = None, sparse.csr_matrix((len(texts), 1))
        if self.is_dense:
            count = min(
                SENTENCE_TOPICS if has_sentences else NAME_TOPICS, len(texts) // 10 + 1, weights.shape[1]
            )
            self.topics_ = randomized_svd(weights, count, n_iter=2, random_state=0)[2].T.astype(np.float32)
        return self._encoded(weights, texts)[codes]

    def transform(self, X: Any) -> Any:
        codes, texts = _distinct(X)
        weights = (
            self.terms_.transform(texts) if self.terms_ is not None else sparse.csr_matrix((len(texts), 1))
        )
        return self._encoded(weights, texts)[codes]

    def _encoded(self, weights: Any, texts: list[str]) -> Any:
        if not self.is_dense:
            return weights
        return np.column_stack([weights @ self.topics_, list(map(len, texts))])


def _distinct(column: Any) -> tuple[Any, list[str]]:
    codes, texts = pd.factorize(np.asarray(column, dtype=object))
    return codes, [text[:MAX_LETTERS] for text in texts]
