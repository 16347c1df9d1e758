"""Runs OpenCV's filters through OpenCL, and prints a digest of each result that agrees with the CPU's."""

import hashlib

import cv2
import numpy

TOLERANCE = 2
FILTERS = {
    "GaussianBlur": lambda image: cv2.GaussianBlur(image, (5, 5), 1.2),
    "cvtColor": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "medianBlur": lambda image: cv2.medianBlur(image, 3),
    "resize": lambda image: cv2.resize(image, (333, 251)),
    "erode": lambda image: cv2.erode(image, numpy.ones((3, 3), numpy.uint8)),
    "transpose": cv2.transpose,
    "pyrDown": cv2.pyrDown,
    "Sobel": lambda image: cv2.Sobel(image, cv2.CV_16S, 1, 0),
}

# Odd sizes leave partial work-groups and vectors at the edges.
picture = numpy.random.default_rng(1).integers(0, 256, (479, 641, 3), numpy.uint8)
for name, apply in FILTERS.items():
    result = apply(cv2.UMat(picture)).get()
    agrees = numpy.abs(result.astype(int) - apply(picture)).max() <= TOLERANCE
    print(name, "agrees" if agrees else "differs", hashlib.sha256(result.tobytes()).hexdigest())
