// See egl.h.
