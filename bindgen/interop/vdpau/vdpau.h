// The types that CUDA's VDPAU headers use, so that building needs no graphics SDK.
#pragma once

typedef unsigned int VdpDevice;
typedef unsigned int VdpOutputSurface;
typedef unsigned int VdpVideoSurface;
typedef int VdpGetProcAddress(VdpDevice device, unsigned int function_id, void** function);
