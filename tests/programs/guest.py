"""Fails if fastmine changes global state. Libraries load first, as some add warning filters."""

import importlib
import logging
import os
import random
import signal
import sys
import threading
import warnings

import numba
import numpy as np
import sklearn
import threadpoolctl


def state():
    return {
        "numpy": (str(np.random.get_bit_generator().state), np.geterr(), np.get_printoptions()),
        "random": random.getstate(),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers), logging.root.manager.disable),
        "threads": (threading.active_count(), numba.config.NUMBA_NUM_THREADS),
        "pools": {
            pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()
        },
        "process": (dict(os.environ), os.getcwd(), signal.getsignal(signal.SIGINT), sys.stdout),
        "sklearn": sklearn.get_config(),
    }


for library in ("narwhals", "pandas", "scipy.stats", "sklearn.pipeline"):
    importlib.import_module(library)
X = np.random.default_rng(0).random((300, 20))
before = state()
fm = importlib.import_module("fastmine")
fm.association_rules(fm.shop_baskets(2000, random_state=None), 0.02).with_measures().to_pandas()
fm.frequent_sequences(fm.random_sequences(500, random_state=None), 0.1)
fm.PatternFeatures().fit_transform(fm.shop_baskets(500))
for name in ("Ridge", "Lasso", "KNNRegressor", "RegressionTree"):
    getattr(fm.regression, name)().fit(X, X[:, 0]).predict(X)
for thread in threading.enumerate():
    if thread.name == "fastmine":
        thread.join()
changed = [name for name, value in state().items() if value != before[name]]
sys.exit(str(changed) if changed else 0)
