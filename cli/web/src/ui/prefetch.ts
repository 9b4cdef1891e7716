const KEPT = 24;

/** The browser keeps an image at hand for as long as something refers to it. The longest unused comes first. */
const images = new Map<string, HTMLImageElement>();

export function prefetch(src: string) {
  const image = images.get(src) ?? Object.assign(new Image(), { src });
  images.delete(src);
  images.set(src, image);
  if (images.size > KEPT) images.delete(images.keys().next().value as string);
}

/** The image if it has arrived, in which case an `<img>` shows it as soon as it is given the address. */
export function prefetched(src: string) {
  const image = images.get(src);
  return image?.complete && image.naturalWidth > 0 ? image : undefined;
}
