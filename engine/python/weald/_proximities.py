"""Proximities and outlier scores, for every kind of forest."""

from operator import index
from typing import Any

from scipy.sparse import csr_matrix

from weald import _core
from weald._base import Estimator
from weald._targets import read_labels
from weald._types import Data, Floats


class ProximityMixin(Estimator):
    def compute_proximities(
        self, X: Data, X_other: Data = None, n_neighbors: int | None = None
    ) -> Any:
        """Compute the fraction of the trees in which two rows reach the same leaf.

        Returns
        -------
        proximities : CSR matrix of shape (n_rows, n_other_rows)
            The nonzero proximities of each row of X to the rows of `X_other`.

        Raises
        ------
        MemoryLimitError
            If the matrix would not fit in memory. Pass `n_neighbors` to limit its size.

        Examples
        --------
        {iris_forest}
        >>> proximities = forest.compute_proximities(X[70:71], X, n_neighbors=3)
        >>> proximities.shape, proximities.nnz, float(proximities[0, 70])
        ((1, 150), 3, 1.0)
        """
        features = self._encode_features(X)
        values, indices, offsets, column_count = _core.compute_proximities(
            self._get_forest(),
            features,
            None if X_other is None else self._encode_features(X_other),
            None if n_neighbors is None else index(n_neighbors),
            self._make_resource_options(),
        )
        return csr_matrix((values, indices, offsets), shape=(len(offsets) - 1, column_count))

    def compute_outlier_scores(self, X: Data, labels: Data = None) -> Floats:
        """Compute Breiman's outlier score of each row, among the rows of X with the same label.

        Returns
        -------
        scores : ndarray of shape (n_rows,)
            0 for a label's median row, and larger for a row with lower proximities. The unit is a
            robust standard deviation within the label.

        Examples
        --------
        {iris_forest}
        >>> y[0] = 2  # A wrong label.
        >>> bool(forest.compute_outlier_scores(X, y)[0] > 10)
        True
        """
        features = self._encode_features(X)
        return _core.compute_outlier_scores(
            self._get_forest(), features, read_labels(labels), self._make_resource_options()
        )
