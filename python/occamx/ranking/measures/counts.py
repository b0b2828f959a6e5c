"""Which of an estimator's learned numbers it needs in order to predict.

Classes go by name, so that measuring one model imports nothing for the others.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from occamx._convert import check_int
from occamx.ranking.measures.size import (
    Size,
    boosted_trees,
    decision_tree,
    length,
    nonzero_reals,
    reals,
)

LIBRARIES = ("sklearn", "xgboost", "lightgbm")
_BOOKKEEPING = {"n_features_in_", "feature_names_in_", "_sklearn_output_config"}

# {classes: the attributes that they predict from}. Some of a line's classes lack those with a ?.
_ATTRIBUTES = {
    "AdaBoostClassifier AdaBoostRegressor": "estimators_ estimator_weights_",
    "BaggingClassifier BaggingRegressor RandomForestClassifier RandomForestRegressor"
    " ExtraTreesClassifier ExtraTreesRegressor RandomTreesEmbedding VotingClassifier"
    " VotingRegressor OneVsRestClassifier OneVsOneClassifier MultiOutputClassifier"
    " MultiOutputRegressor ClassifierChain RegressorChain": "estimators_",
    "GradientBoostingClassifier GradientBoostingRegressor": "estimators_ init_",
    "StackingClassifier StackingRegressor": "estimators_ final_estimator_",
    "OutputCodeClassifier": "estimators_ code_book_",
    "RANSACRegressor SelfTrainingClassifier FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_ best_threshold_",
    "FrozenEstimator": "estimator",
    "BaseSearchCV": "best_estimator_",
    "TransformedTargetRegressor": "regressor_ transformer_",
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "_CalibratedClassifier": "estimator calibrators",
    "_SigmoidCalibration": "a_ b_",
    "_TemperatureScaling": "beta_",
    "_ConstantPredictor": "y_",
    "DummyRegressor": "constant_",
    "IsotonicRegression": "X_thresholds_ y_thresholds_",
    "MLPClassifier MLPRegressor": "coefs_ intercepts_",
    "KernelRidge": "X_fit_ dual_coef_",
    "GaussianProcessRegressor": "X_train_ alpha_ kernel_",
    "GaussianProcessClassifier": "base_estimator_",
    "_BinaryGaussianProcessClassifierLaplace": "X_train_ pi_ kernel_",
    "Kernel": "theta",
    "GaussianNB": "theta_ var_ class_prior_",
    "BernoulliNB CategoricalNB ComplementNB MultinomialNB": "feature_log_prob_ class_log_prior_",
    "NearestCentroid": "centroids_",
    "LabelPropagation LabelSpreading": "X_ label_distributions_",
    "LinearDiscriminantAnalysis PLSRegression PLSCanonical CCA": "coef_ intercept_",
    "PLSSVD": "x_weights_",
    "StandardScaler": "mean_ scale_",
    "RobustScaler": "center_ scale_",
    "MinMaxScaler": "min_ scale_",
    "MaxAbsScaler": "scale_",
    "PowerTransformer": "lambdas_",
    "QuantileTransformer": "quantiles_",
    "KBinsDiscretizer": "bin_edges_",
    "KernelCenterer": "K_fit_rows_ K_fit_all_",
    "OneHotEncoder OrdinalEncoder": "categories_",
    "TargetEncoder": "categories_ encodings_",
    "SimpleImputer": "statistics_ indicator_",
    "MissingIndicator": "features_",
    "IterativeImputer": "initial_imputer_ imputation_sequence_",
    "_ImputerTriplet": "estimator",
    "KNNImputer": "_fit_X",
    "PCA IncrementalPCA TruncatedSVD FactorAnalysis FastICA NMF MiniBatchNMF SparsePCA"
    " MiniBatchSparsePCA DictionaryLearning MiniBatchDictionaryLearning LatentDirichletAllocation"
    " NeighborhoodComponentsAnalysis GaussianRandomProjection"
    " SparseRandomProjection": "components_ mean_?",
    "BernoulliRBM": "components_ intercept_hidden_",
    "KernelPCA": "X_fit_ eigenvectors_ eigenvalues_",
    "Isomap": "nbrs_ dist_matrix_ embedding_",
    "LocallyLinearEmbedding": "nbrs_ embedding_",
    "Nystroem": "components_ normalization_",
    "RBFSampler SkewedChi2Sampler": "random_weights_ random_offset_",
    "PolynomialCountSketch": "indexHash_ bitHash_",
    "KMeans MiniBatchKMeans BisectingKMeans": "cluster_centers_",
    "Birch": "subcluster_centers_",
    "FeatureAgglomeration": "labels_",
    "CountVectorizer DictVectorizer TfidfTransformer": "vocabulary_? idf_?",
    "PolynomialFeatures FunctionTransformer Normalizer Binarizer HashingVectorizer FeatureHasher"
    " AdditiveChi2Sampler SparseCoder": "",
}


def size_of(model: Any) -> Size:
    """The size of a fitted estimator, or a TypeError if nothing is known about it."""
    if hasattr(model, "n_parameters_"):
        return reals(check_int(model.n_parameters_, f"{type(model).__name__}.n_parameters_"))
    if (rule := _rule_for(type(model))) is not None:  # type: ignore[arg-type]
        try:
            return rule(model)
        except AttributeError as error:  # a few rules read attributes that are not public
            raise _uncountable(model, f", as it lacks the attribute {error.name!r}") from error
    if _is_stateless_transformer(model):
        return Size()
    raise _uncountable(model)


def _uncountable(model: Any, why: str = "") -> TypeError:
    return TypeError(
        f"cannot count the parameters of {type(model).__name__}{why}. Give it an attribute"
        ' `n_parameters_`, measure it by "dof", or pass complexity= a mapping {name: number}'
        " or a function of the fitted model"
    )


@cache
def _rule_for(kind: type) -> Callable[[Any], Size] | None:
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] in LIBRARIES and base.__name__ in _RULES:
            return _RULES[base.__name__]
    if any(base.__module__.startswith("sklearn.linear_model") for base in kind.__mro__):
        return _linear
    return None


def _is_stateless_transformer(model: Any) -> bool:
    if hasattr(model, "predict") or not hasattr(model, "transform"):
        return False
    return hasattr(model, "get_params") and vars(model).keys() <= {
        *model.get_params(deep=False),
        *_BOOKKEEPING,
    }


def _contents(value: Any) -> Size:
    """The size of an attribute: numbers, estimators, or collections of either."""
    if value is None or isinstance(value, str):
        return Size()
    if isinstance(value, Mapping):
        return reals(len(value))
    if hasattr(value, "nnz"):
        return reals(2 * value.nnz)  # each value and its place
    if hasattr(value, "tree_"):
        return decision_tree(value, votes=True)
    if isinstance(value, np.ndarray) and value.dtype == object and _holds_parts(value):
        value = list(value.flat)
    if type(value) in (list, tuple):
        return sum(map(_contents, value), length(len(value)))
    if isinstance(value, np.ndarray | np.generic | float | int):
        return reals(np.size(value))
    return size_of(value)


def _holds_parts(array: Any) -> bool:
    return array.size > 0 and (
        isinstance(array.flat[0], np.ndarray) or hasattr(array.flat[0], "fit")
    )


def _attributes(names: str) -> Callable[[Any], Size]:
    def read(model: Any, name: str) -> Any:
        return getattr(model, name[:-1], None) if name.endswith("?") else getattr(model, name)

    return lambda model: sum((_contents(read(model, name)) for name in names.split()), Size())


def _transformers(steps: Iterable[Any]) -> Size:
    """A selector hands on some columns, and has no more use for the model that chose them."""
    total = Size()
    for step in steps:
        if hasattr(step, "get_support"):
            total += _selection(step)
        elif step is not None and not isinstance(step, str):
            total += size_of(step)
    return total


def _selection(selector: Any) -> Size:
    support = selector.get_support()
    return Size(int(support.sum()), len(support))


def _pipeline(model: Any) -> Size:
    *leading, final = (step for _, step in model.steps)
    last = size_of(final) if hasattr(final, "predict") else _transformers([final])
    return _transformers(leading) + last


def _column_transformer(model: Any) -> Size:
    # A transformer that was given no columns is never fitted.
    used = model.output_indices_
    return _transformers(
        step for name, step, _ in model.transformers_ if used[name].stop > used[name].start
    )


def _linear(model: Any) -> Size:
    intercepts = np.size(model.intercept_) if getattr(model, "fit_intercept", True) else 0
    return nonzero_reals(model.coef_) + reals(intercepts)


def _support_vectors(model: Any) -> Size:
    if model.kernel == "linear":
        return _linear(model)
    stored = model.support_vectors_ if np.prod(model.support_vectors_.shape) else model.support_
    return _contents(stored) + nonzero_reals(model.dual_coef_) + _contents(model.intercept_)


def _neighbours(model: Any) -> Size:
    """The training rows, and a target for each."""
    width = 1 if model.metric == "precomputed" else model.n_features_in_
    return reals(model.n_samples_fit_ * (width + hasattr(model, "predict")))


def _dummy_classifier(model: Any) -> Size:
    return reals(int(np.maximum(np.subtract(model.n_classes_, 1), 1).sum()))


def _quadratic_discriminant(model: Any) -> Size:
    classes, features = model.means_.shape
    return reals(classes * (features + features * (features + 1) // 2) + classes - 1)


def _gaussian_mixture(model: Any) -> Size:
    components, features = model.means_.shape
    triangle = features * (features + 1) // 2
    spreads = {"full": components * triangle, "tied": triangle}
    spread = spreads.get(model.covariance_type, model.covariances_.size)
    return reals(components * features + spread + components - 1)


def _histogram_boosting(model: Any) -> Size:
    # scikit-learn has no public view of these trees.
    trees = [tree for iteration in model._predictors for tree in iteration]
    leaves = sum(tree.get_n_leaf_nodes() for tree in trees)
    size = boosted_trees(leaves - len(trees), leaves, model.n_features_in_)
    return size + reals(model.n_trees_per_iteration_)


def _xgboost(model: Any) -> Size:
    if model.booster == "gblinear":
        return _linear(model)
    booster = model.get_booster()
    if hasattr(model, "best_iteration"):  # the trees after early stopping take no part
        booster = booster[: model.best_iteration + 1]
    trees = booster.get_dump()
    leaves = sum(tree.count(":leaf=") for tree in trees)
    size = boosted_trees(leaves - len(trees), leaves, model.n_features_in_)
    return size + reals(np.size(model.intercept_))


def _lightgbm(model: Any) -> Size:
    text = model.booster_.model_to_string()
    leaves = [int(count) for count in re.findall(r"\nnum_leaves=(\d+)", text)]
    slopes = sum(len(line.split()) for line in re.findall(r"\nleaf_coeff=(.*)", text))
    size = boosted_trees(sum(leaves) - len(leaves), sum(leaves), model.n_features_in_)
    return size + reals(2 * slopes)  # in linear leaves, each slope and its feature


_RULES: dict[str, Callable[[Any], Size]] = {
    name: rule
    for names, rule in {
        **{names: _attributes(attributes) for names, attributes in _ATTRIBUTES.items()},
        "Pipeline": _pipeline,
        "ColumnTransformer": _column_transformer,
        "FeatureUnion": lambda model: _transformers(step for _, step in model.transformer_list),
        "RFE": lambda model: _selection(model) + size_of(model.estimator_),
        "SelectorMixin": _selection,
        "SplineTransformer": lambda model: _contents([spline.t for spline in model.bsplines_]),
        "DecisionTreeClassifier DecisionTreeRegressor": decision_tree,
        "LinearSVC LinearSVR": _linear,
        "SVC NuSVC SVR NuSVR OneClassSVM": _support_vectors,
        "NeighborsBase": _neighbours,
        "DummyClassifier": _dummy_classifier,
        "QuadraticDiscriminantAnalysis": _quadratic_discriminant,
        "GaussianMixture BayesianGaussianMixture": _gaussian_mixture,
        "HistGradientBoostingClassifier HistGradientBoostingRegressor": _histogram_boosting,
        "XGBModel": _xgboost,
        "LGBMModel": _lightgbm,
    }.items()
    for name in names.split()
}
