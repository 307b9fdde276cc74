// Preloaded into Node.js. It runs V8's sampling heap profiler, and writes how much each call stack
// holds to a log: see soak/tracing/logs.h.
//
// A worker says when to report, since the main thread may never return to its event loop, and must
// not be woken while it is idle.
"use strict";

const fs = require("fs");
const path = require("path");
const threads = require("worker_threads");

const GAP_BYTES = 64 << 10;
const MOST_FRAMES = 8;
const LEAST_PERIOD_MS = 200;
const REPORTS_A_LIFE = 32;
const TIME_SHARE = 32; // reports, which collect the garbage first, take one part in so many
const SETTLE_MS = 20;
const REPORT = "simbench.report";

const clock = process.hrtime.bigint; // a test's fake timers may replace it
const nowMs = () => Number(clock() / BigInt(1e6));

// Adds to `sums` the bytes of each stack at or below a node of the profile.
function addUp(node, callers, sums) {
    const {functionName, url, lineNumber} = node.callFrame;
    const frame = `${functionName || "(anonymous)"} (${path.basename(url)}:${lineNumber + 1})`
        .replace(/\s/g, " ");
    const isOwn = url && !url.startsWith("node:");
    const frames = isOwn ? [...new Set([frame, ...callers])].slice(0, MOST_FRAMES) : callers;
    const stack = frames.join("\t") || (url && frame);
    if (url === __filename)
        return;
    if (node.selfSize && stack)
        sums.set(stack, (sums.get(stack) || 0) + node.selfSize);
    for (const child of node.children)
        addUp(child, frames, sums);
}

// Returns a function that appends a profile's changes to the log.
function startLog() {
    const file = path.join(__dirname, `${process.pid}-${nowMs()}.v8.log`);
    const words = [process.argv0, ...process.execArgv, ...process.argv.slice(1)];
    while (words.join(" ").length > 150)
        words.pop();
    const sites = new Map();
    let text = `command ${words.join(" ").replace(/\n/g, " ")}\n`, lastId = 0;
    return profile => {
        const sums = new Map([...sites.keys()].map(stack => [stack, 0]));
        addUp(profile.head, [], sums);
        text += `time ${nowMs()}\n`;
        for (const [stack, bytes] of sums) {
            if (!sites.has(stack)) {
                sites.set(stack, {id: ++lastId, bytes: 0});
                text += `stack ${lastId}\t${stack}\n`;
            }
            const site = sites.get(stack);
            if (site.bytes !== bytes)
                text += `holds ${site.id} ${site.bytes = bytes}\n`;
            if (!bytes)
                sites.delete(stack);
        }
        const lines = text;
        text = "";
        fs.appendFileSync(file, lines);
        fs.chmodSync(file, 0o666); // it may change its user
    };
}

function trace() {
    const session = new (require("inspector").Session)();
    const costMs = new Int32Array(new SharedArrayBuffer(4));
    const log = startLog();
    const report = () => {
        const before = process.cpuUsage();
        try {
            session.post("HeapProfiler.getSamplingProfile", (error, result) => {
                try {
                    log(result.profile);
                } catch (failure) {
                    // The job goes on without this report.
                }
            });
            // While a session is connected, V8 keeps what the job gives to console.log.
            session.post("Runtime.discardConsoleEntries");
        } finally {
            const {user, system} = process.cpuUsage(before);
            Atomics.store(costMs, 0, 1 + (user + system) / 1000);
            Atomics.notify(costMs, 0);
        }
    };
    Object.defineProperty(process, Symbol.for(REPORT), {value: report});
    // With these options, the worker loads none of the user's code and leaves stdio alone.
    new threads.Worker(__filename, {
        workerData: {[REPORT]: costMs}, env: {}, execArgv: [], stdout: true, stderr: true,
    }).on("error", () => {}).unref();
    session.connect();
    session.post("HeapProfiler.startSampling", {samplingInterval: GAP_BYTES});
}

// Changes whenever the main thread runs, or always if the kernel does not say.
function activity(buffer) {
    try {
        const file = fs.openSync(`/proc/self/task/${process.pid}/schedstat`);
        const length = fs.readSync(file, buffer);
        fs.closeSync(file);
        return buffer.toString("latin1", 0, length);
    } catch (failure) {
        return nowMs();
    }
}

// This thread seldom collects its garbage, which would look like a leak. So it reuses its buffers.
function askForReports(costMs) {
    const buffer = Buffer.alloc(64), never = new Int32Array(new SharedArrayBuffer(4));
    const sleep = ms => Atomics.wait(never, 0, 0, ms);
    const session = new (require("inspector").Session)();
    const bornMs = nowMs();
    const ask = () => {
        const before = activity(buffer);
        const ageMs = nowMs() - bornMs;
        sleep(Math.max(LEAST_PERIOD_MS, ageMs / REPORTS_A_LIFE, TIME_SHARE * costMs[0]));
        if (activity(buffer) !== before) {
            costMs[0] = 0;
            // At its exit, Node.js prints a line if a worker is still connected.
            session.connectToMainThread();
            session.post("Runtime.evaluate", {expression: `process[Symbol.for("${REPORT}")]()`});
            session.disconnect();
            Atomics.wait(costMs, 0, 0);
        }
        setTimeout(ask, SETTLE_MS);
    };
    ask();
}

try {
    if (threads.isMainThread)
        trace();
    else if (require.main === module)
        askForReports(threads.workerData[REPORT]);
} catch (failure) {
    try {
        fs.writeFileSync(path.join(__dirname, `${process.pid}-${nowMs()}.v8.log`),
                         "command node\nuntraced it does not allow the use of V8's profiler\n");
    } catch (another) {
        // Nor does it allow that.
    }
}
