import { circleTarget as target } from "../../../src/formats/circle/index.js";
import { replayAll } from "../../ops/suite.js";
import { REFUSED } from "../tflite/profiles.js";

replayAll("Circle", { format: "circle", target, dynamic: false }, REFUSED.circle);
