#pragma once

#include "core/base/legend.h"
