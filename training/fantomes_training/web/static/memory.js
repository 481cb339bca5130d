// What a reload must keep and the server does not know. It lasts as long as the tab.

// An object whose properties are stored under `key` as they are set.
export function remembered(key, defaults) {
  const stored = JSON.parse(sessionStorage.getItem(key));
  const storing = {
    set(values, name, value) {
      values[name] = value;
      sessionStorage.setItem(key, JSON.stringify(values));
      return true;
    },
  };
  return new Proxy({ ...defaults, ...stored }, storing);
}
