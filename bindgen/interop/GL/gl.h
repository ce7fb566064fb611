// The two types that CUDA's OpenGL headers use, so that building needs no graphics SDK.
#pragma once

#define GL_VERSION 0x1F02  // On Arm, those headers look for it.

typedef unsigned int GLenum;
typedef unsigned int GLuint;
