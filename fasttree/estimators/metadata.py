"""scikit-learn's metadata routing: which of their arguments its tools pass on to an estimator."""

from __future__ import annotations

from typing import Any, Self

_METADATA = {"fit": ("sample_weight", "feature_names"), "score": ("sample_weight",)}


class RequestsMetadata:
    _metadata_request: Any  # once a request is set; scikit-learn's `clone` copies it by this name

    def get_metadata_routing(self) -> Any:
        """The requests of `fit` and `score`, as a scikit-learn `MetadataRequest`."""
        from sklearn.utils import metadata_routing as routing

        if hasattr(self, "_metadata_request"):
            return routing.get_routing_for_object(self._metadata_request)
        owner = type(self).__name__
        requests = routing.MetadataRequest(owner)
        for method, names in _METADATA.items():
            request = getattr(requests, method)
            request.requests.update(dict.fromkeys(names))  # unset: an error if they are passed
            if hasattr(request, "add_auto_request"):  # from 1.10, trees take weights unasked
                request.add_auto_request("sample_weight")
        return requests

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say whether scikit-learn's tools pass `sample_weight` and `feature_names` on to `fit`.

        Each is True, False, None (passing it is an error) or the name under which it is given.
        """
        return self._request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Like `set_fit_request`, for the `sample_weight` of `score`."""
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing. "
                "Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        requests = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in _METADATA[method]:
                raise TypeError(f"{method} takes no {name!r}; request one of {_METADATA[method]}.")
            if alias is not UNCHANGED:
                getattr(requests, method).add_request(param=name, alias=alias)
        self._metadata_request = requests
        return self
