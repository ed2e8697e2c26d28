// The operator API. Paths are relative, so that the page works below a prefix.

const tokenKey = "qfleet-token";

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => (token ? sessionStorage.setItem(tokenKey, token) : sessionStorage.removeItem(tokenKey));

// query leaves out what is empty, and starts with "?" unless all is.
export function query(values = {}) {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return text && "?" + text;
}

async function call(path, options) {
  const headers = {"Content-Type": "application/json"};
  if (hasToken()) headers.Authorization = "Bearer " + sessionStorage.getItem(tokenKey);
  let response;
  try {
    response = await fetch("v1/" + path, {...options, headers});
  } catch {
    throw new Error("the producer does not answer");
  }
  const body = await response.json().catch(() => null);
  if (!response.ok || body === null) {
    throw Object.assign(new Error(body?.error ?? `the answer is ${response.status}, and not qfleet's`), {status: response.status});
  }
  return body;
}

export const get = (path, values) => call(path + query(values), {signal: AbortSignal.timeout(30_000)});
export const post = (path, order) => call(path, {method: "POST", body: JSON.stringify({...order, by: "the web page"})});
