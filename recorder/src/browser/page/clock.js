// Time as the page sees it. It only moves when reenact says so.

/** A script that reads the clock this often in one go is waiting for it to move, so it starts to creep. */
const SPIN_READS = 20_000;
const READS_PER_MS = 100;
const RECENT_MS = 60_000;
/** @type {Intl.DateTimeFormatOptions} */
const TWO_DIGITS = { year: 'numeric', month: '2-digit', day: '2-digit', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' };

const clock = {
  now: 0,
  dateOffset: 0,
  /** Page time when this realm began. */
  origin: 0,
  originDate: 0,
  crept: 0,
  reads: 0,
  step: 0,
  /** The step that set off the running code. What an earlier step left running does not hold up this one. */
  cause: 0,
};

/** @param {Moment} moment */
function startClock({ now, dateOffset, step }) {
  Object.assign(clock, { now, dateOffset, step, cause: step, origin: now, originDate: dateOffset + now });
}

function readClock() {
  if (++clock.reads > SPIN_READS && clock.reads % READS_PER_MS === 0) clock.crept++;
  return clock.now + clock.crept;
}

function dateNow() {
  return clock.dateOffset + readClock();
}

function performanceNow() {
  return readClock() - clock.origin;
}

const NativeDate = Date;

function ownDates() {
  wrapMethod(Date, 'now', dateNow);
  wrapConstructor('Date', (create, args) => (args.length ? create(...args) : create(dateNow())), {
    apply: () => new NativeDate(dateNow()).toString(),
  });
  const { prototype: dateFormat } = Intl.DateTimeFormat;
  wrapMethod(dateFormat, 'formatToParts', (call, [date]) => call(date === undefined ? dateNow() : date));
  wrapAccessor(dateFormat, 'format', {
    get: (read) => {
      const format = read();
      return (/** @type {unknown} */ date) => format(date === undefined ? dateNow() : date);
    },
  });
  wrapConstructor('File', (create, args) =>
    args.length < 2 ? create(...args) : create(args[0], args[1], { type: args[2]?.type, lastModified: args[2]?.lastModified ?? dateNow() }),
  );
  ownTemporal();
}

function ownTemporal() {
  const { Instant, Now } = scope.Temporal ?? {};
  const instant = () => Instant.fromEpochMilliseconds(dateNow());
  const zoned = (/** @type {unknown} */ zone) => instant().toZonedDateTimeISO(zone ?? Now.timeZoneId());
  wrapMethod(Now, 'instant', instant);
  wrapMethod(Now, 'zonedDateTimeISO', (_, [zone]) => zoned(zone));
  wrapMethod(Now, 'plainDateTimeISO', (_, [zone]) => zoned(zone).toPlainDateTime());
  wrapMethod(Now, 'plainDateISO', (_, [zone]) => zoned(zone).toPlainDate());
  wrapMethod(Now, 'plainTimeISO', (_, [zone]) => zoned(zone).toPlainTime());
}

function ownPerformance() {
  wrapMethod(Performance.prototype, 'now', performanceNow);
  wrapAccessor(Performance.prototype, 'timeOrigin', { get: () => clock.originDate });
  wrapMethod(Performance.prototype, 'mark', (call, [name, options]) => call(name, { startTime: performanceNow(), ...options }));
  wrapMethod(Performance.prototype, 'measure', (call, [name, start, end]) => {
    if (typeof start !== 'object' || start === null) return call(name, { start: start ?? 0, end: end ?? performanceNow() });
    const isOpen = start.end === undefined && (start.start === undefined || start.duration === undefined);
    return call(name, isOpen ? { ...start, end: performanceNow() } : start, end);
  });

  /** @type {WeakMap<object, number>} */
  const stamps = new WeakMap();
  for (const [kind, name] of [['Event', 'timeStamp'], ['IntersectionObserverEntry', 'time']]) {
    wrapAccessor(scope[kind]?.prototype, name, {
      get: (_, stamped) => stamps.get(stamped) ?? stamps.set(stamped, performanceNow()).get(stamped),
    });
  }

  // Loading took no page time that the browser knows of, so every measurement of it reads as zero.
  const isOwn = (/** @type {PerformanceEntry} */ entry) => entry.entryType === 'mark' || entry.entryType === 'measure';
  for (const name of ['startTime', 'duration']) {
    wrapAccessor(PerformanceEntry.prototype, name, { get: (read, entry) => (isOwn(entry) ? read() : 0) });
  }
  for (const [kind, zero] of /** @type {const} */ ([
    ['PerformanceResourceTiming', () => 0],
    ['PerformanceNavigationTiming', () => 0],
    ['PerformanceTiming', () => clock.originDate],
  ])) {
    const prototype = scope[kind]?.prototype ?? {};
    for (const name of Object.keys(prototype).filter((key) => /Start$|End$|^dom[A-Z]|transferSize/.test(key))) {
      wrapAccessor(prototype, name, { get: (read) => read() && zero() });
    }
  }
  for (const prototype of [PerformanceEntry, PerformanceResourceTiming, scope.PerformanceNavigationTiming, scope.PerformanceTiming].map((kind) => kind?.prototype)) {
    wrapMethod(prototype, 'toJSON', (call, _, self) => Object.fromEntries(Object.keys(call()).map((key) => [key, self[key]])));
  }
  // Long tasks, paints and the like are reported or not depending on the machine's speed.
  wrapMethod(PerformanceObserver.prototype, 'observe', (call, [options]) => {
    const isRepeatable = (/** @type {string} */ type) => ['mark', 'measure', 'resource', 'navigation'].includes(type);
    if (options?.type && !isRepeatable(options.type)) return undefined;
    const entryTypes = options?.entryTypes?.filter(isRepeatable);
    return entryTypes?.length === 0 ? undefined : call(entryTypes ? { entryTypes } : options);
  });
}

function ownDocumentDates() {
  // Unless the server gave a date, this is the real time.
  wrapAccessor(Document.prototype, 'lastModified', {
    get: (read) =>
      NativeDate.parse(read()) < clock.originDate - RECENT_MS
        ? read()
        : new NativeDate(clock.originDate).toLocaleString('en-US', TWO_DIGITS).replace(',', ''),
  });
  // The browser judges a cookie's date by the real clock, so it is given a lifetime instead.
  wrapAccessor(Document.prototype, 'cookie', {
    set: (write, value) => {
      const expires = NativeDate.parse(/;\s*expires=([^;]+)/i.exec(value)?.[1] ?? '');
      const keeps = Number.isNaN(expires) || /;\s*max-age=/i.test(value);
      write(keeps ? value : `${value}; max-age=${Math.ceil((expires - dateNow()) / 1000)}`);
    },
  });
}
