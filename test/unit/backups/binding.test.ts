import { asWhenBegun } from '../../../functions/backups/backup/binding.js';

const inventory = { volumes: ['known'], sources: [{ sort: 'volume', claim: { uid: 'shot' } }] };
const CHOSEN = { 'pv.kubernetes.io/bound-by-controller': 'yes' };

// prettier-ignore
test.each([
  ['that has a snapshot',                     'shot',  CHOSEN, ['known', 'Bound'],     ['known', 'Bound'],     false],
  ['that has a snapshot, and a late phase',   'shot',  CHOSEN, ['known', 'Pending'],   ['known', 'Bound'],     false],
  ['that needs no snapshot',                  'other', CHOSEN, ['known', 'Bound'],     ['known', 'Bound'],     false],
  ['that waits for a volume',                 'other', {},     [undefined, 'Pending'], [undefined, 'Pending'], false],
  ['that waits for the volume that it names', 'other', {},     ['new', 'Pending'],     ['new', 'Pending'],     false],
  ["that pretends to another's volume",       'other', CHOSEN, ['known', 'Pending'],   ['known', 'Pending'],   false],
  ['that has lost its volume',                'other', CHOSEN, ['gone', 'Lost'],       ['gone', 'Lost'],       false],
  ['that was bound since',                    'other', CHOSEN, ['new', 'Bound'],       [undefined, 'Pending'], true],
  ['that is being bound',                     'other', CHOSEN, ['new', 'Pending'],     [undefined, 'Pending'], true],
  ['that has since got the one it names',     'other', {},     ['new', 'Bound'],       ['new', 'Pending'],     true],
])('a claim %s', (_, uid, annotations, [volumeName, phase], archived, isWarnedOf) => {
  const listed = { metadata: { name: 'data', uid, annotations }, spec: { volumeName }, status: { phase } };
  const { claim, warning } = asWhenBegun(listed, inventory);
  expect([[claim.spec.volumeName, claim.status.phase], warning !== undefined]).toEqual([archived, isWarnedOf]);
});
