import { layOut } from "./layout";

self.onmessage = (event) => self.postMessage(layOut(event.data));
