"""Prints libsvm.tsv: for each positive weight, LibSVM's decision values on a small overlapping problem.

Needs scikit-learn, whose SVC is LibSVM.
"""

import numpy as np
from sklearn.svm import SVC

index = np.arange(120)
points = np.stack([np.sin(index * 1.7), np.cos(index * 0.9)], axis=1)
positive = points.sum(axis=1) + 0.8 * np.sin(index * 5.3) > 0.9
trained = index % 4 != 0
for weight in (1, 2, 7, 30):
    machine = SVC(C=1, gamma=2, class_weight={1: weight}, tol=1e-6).fit(points[trained], positive[trained].astype(int))
    print(weight, *(f"{value:.4f}" for value in machine.decision_function(points)), sep="\t")
