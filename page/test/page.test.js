// The tests share one process, and so one browser and one writing of each page.

import "./place.js";
import "./library.js";
import "./kernel.js";
import "./timing.js";
import "./commands.js";
import "./surroundings.js";
