// The two types that CUDA's OpenGL headers use, so that building needs no graphics SDK.
#pragma once

typedef unsigned int GLenum;
typedef unsigned int GLuint;
