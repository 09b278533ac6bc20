import { Connection } from '../../shared/kube/connection.js';

// Each test file has a copy of its own, as of every module.
const plurals = new Set();
let isKnown = true;

/** Notes the kinds that are written to in a namespace. */
export class NotingConnection extends Connection {
  open(request) {
    if (!['GET', 'DELETE'].includes(request.method))
      plurals.add(/\/namespaces\/[^/]+\/([^/]+)/.exec(request.path)?.[1]);
    return super.open(request);
  }
}

export function noteKubectl(command) {
  isKnown &&= /^(get|set|delete) /.test(command);
}

/** Whether this file's tests, or an engine in their process, may have made an object of that type. */
export const mayBeWritten = ({ plural }) => !isKnown || plurals.has(plural);
