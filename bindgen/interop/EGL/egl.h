// The types that CUDA's EGL headers use, so that building needs no graphics SDK.
#pragma once

typedef unsigned int EGLint;
typedef void* EGLImageKHR;
typedef void* EGLStreamKHR;
typedef void* EGLSyncKHR;
