import { useEffect } from 'preact/hooks';
import { linkTo } from './address.js';
import { VIEWS } from './navigation.js';

const isTyping = ({ target }: KeyboardEvent): boolean =>
  target instanceof Element && target.closest('input, select, textarea, dialog') !== null;

export const SEARCH_BOX = 'input[type=search]';

let searchRequests = false;

/** Whether the view that has just been drawn was opened by "/". */
export function takeSearchRequest(): boolean {
  const wish = searchRequests;
  searchRequests = false;
  return wish;
}

function search(): void {
  const box = document.querySelector<HTMLElement>(SEARCH_BOX);
  searchRequests = !box;
  if (box) box.focus();
  else location.assign(linkTo('resources'));
}

/** "/" searches, and "g" with a letter goes to a view. No key changes anything. */
export function useShortcuts(): void {
  useEffect(() => {
    let previous = '';
    addEventListener('keydown', (event) => {
      if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
      const view = previous === 'g' && VIEWS.find(({ key }) => key === event.key);
      previous = event.key;
      if (view) location.assign(linkTo(view.path));
      else if (event.key === '/') search();
      else return;
      event.preventDefault();
    });
  }, []);
}
