// The words and numbers around the picture. All of it is set as text, never as markup.

const CUBE_FACES = ['+X', '\u2212X', '+Y', '\u2212Y', '+Z', '\u2212Z'];
const isPair = sides.length === 2;
const isVolume = manifest.mips[0].depth > 1;
const presentChannels = [0, 1, 2, 3].filter((channel) => sides.some((side) => hasChannel(side, channel)));

const formatShape = ({width, height, depth}) => [width, height, ...(isVolume ? [depth] : [])].join('\u00d7');
const formatNumber = (value, digits) => String(Number(value.toPrecision(digits)));
const formatError = (error) => (isHdr ? formatNumber(error, 3) : `${formatNumber(error * 255, 3)}/255`);
const gradientOf = (ramp) => `linear-gradient(to right, ${ramp.map((stop) => `rgb(${stop})`)})`;

function textElement(tag, text) {
	return Object.assign(document.createElement(tag), {textContent: text});
}

function fillTable(table, head, rows) {
	table.replaceChildren(...[head, ...rows].map((cells, i) => {
		const row = document.createElement('tr');
		row.append(...cells.map((cell) => textElement(i ? 'td' : 'th', cell)));
		return row;
	}));
}

function describePacking({tiles}) {
	if (!tiles)
		return '';
	const stored = tiles.streams.reduce((sum, [, , size]) => sum + size, 0);
	return `${formatSize(stored)} ${tiles.archived ? 'in the archive' : 'once packed'}`;
}

function fillQuality() {
	const angles = (text) => (manifest.normalMap ? [text] : []);
	const head = ['Mip', 'PSNR', 'SSIM', 'Largest', ...angles('Angle')];

	element('quality-title').textContent = manifest.reference ? 'A against B' : 'B against A';
	fillTable(element('quality'), head, manifest.mips.map((mip) => [
		mip.mip,
		mip.psnr === null ? 'equal' : `${mip.psnr.toFixed(2)} dB`,
		mip.ssim.toFixed(4),
		formatError(mip.largest_error),
		...angles(`${mip.mean_angle_degrees?.toFixed(2)}\u00b0`),
	]));
	element('notes').append(...manifest.notes.map((note) => textElement('p', note)));
}

// What never changes.
function fillPanel() {
	document.title = sides.map((side) => side.name).join(' against ');
	for (const part of document.querySelectorAll('.needs-two'))
		part.hidden = !isPair;
	for (const side of sides) {
		const [name, kind, packing] = element('sides').children[side.index].lastChild.children;
		const base = Math.max(side.name.lastIndexOf('/'), side.name.lastIndexOf(':')) + 1;

		name.append(textElement('small', side.name.slice(0, base)), side.name.slice(base));
		kind.textContent = `${side.format}, ${manifest.width}\u00d7${manifest.height}`;
		packing.textContent = describePacking(side);
	}
	for (const button of element('channels').children) {
		const letters = [...button.value];

		button.hidden = !letters.every((letter) => presentChannels.includes('rgba'.indexOf(letter)) ||
						(letter === 'b' && manifest.normalMap)) ||
				(button.value === 'rg' && sides.every((side) => hasChannel(side, 2)));
	}
	for (const [id, ramp] of [['error-legend', ERROR_RAMP], ['tile-legend', TILE_RAMP]])
		element(id).children[1].style.background = gradientOf(ramp);
	if (!sides.some((side) => side.tiles)) {
		Object.assign(element('tiles'), {disabled: true, title: 'Only a packed texture has tiles'});
		element('tile-info').hidden = true;
	}
	if (isPair)
		fillQuality();
}

function showSlider(id, value, text, isShown, max = element(id).max) {
	const slider = Object.assign(element(id), {max, value});

	slider.parentNode.hidden = !isShown;
	slider.previousElementSibling.textContent = text;
}

function showControls(view, frame) {
	const shape = manifest.mips[view.mip];
	const layered = sides.find((side) => side.cube) ?? sides.find((side) => side.firstLayer) ?? sides[0];
	const layer = layered.firstLayer + view.layer;
	const showsError = view.mode === 'error';

	for (const [group, chosen] of [['modes', view.mode], ['channels', view.channels]])
		for (const button of element(group).children)
			button.setAttribute('aria-pressed', button.value === chosen);
	element('tiles').setAttribute('aria-pressed', view.tiles);
	element('zoom').textContent = `${formatNumber(100 * frame.scaleX, frame.scaleX < 10 ? 3 : 5)}%`;

	showSlider('mip', view.mip, `${shape.mip}: ${formatShape(shape)}`, manifest.mips.length > 1 || shape.mip,
		   manifest.mips.length - 1);
	showSlider('layer', view.layer, layered.cube ? `${layer}: face ${CUBE_FACES[layer % 6]}` : layer,
		   manifest.layers > 1 || layer, manifest.layers - 1);
	showSlider('slice', view.slice, view.slice, isVolume, shape.depth - 1);
	showSlider('exposure', view.exposure, `${view.exposure > 0 ? '+' : ''}${view.exposure} EV`, !showsError);
	showSlider('range', view.range, formatError(errorTop(view)), showsError);
	Object.assign(element('linear'), {checked: view.linear, disabled: showsError});

	element('wipe').hidden = view.mode !== 'wipe';
	element('wipe').style.left = `${100 * view.wipe}%`;
	element('error-legend').hidden = !showsError;
	element('error-legend').lastChild.textContent = formatError(errorTop(view));
	element('tile-legend').hidden = !view.tiles;
	element('picture').classList.toggle('under-tiles', view.tiles);
	[...element('quality').rows].forEach((row, i) => row.setAttribute('aria-current', i === view.mip + 1));
}

// In the units of the samples if both sides have the same, and else on a scale of 0 to 1.
function differenceAt(surfaces, {x, y}, channel) {
	const [a, b] = sides;
	const values = surfaces.map((surface) => {
		if (a.sample === b.sample && a.signed === b.signed)
			return storedSample(surface, {x, y}, channel);
		const texel = new Float32Array(4);
		readTexels(surface, y, [x], texel);
		return texel[channel];
	});
	return formatNumber(errorBetween(...values), a.sample === b.sample && !a.isFloat ? 5 : 3);
}

// @texel is null while the pointer is off the picture.
function showTexel(surfaces, tiles, texel) {
	const rows = presentChannels.map((channel) => {
		const values = sides.map((_, i) => (texel ? storedSample(surfaces[i], texel, channel) : undefined));
		const cells = values.map((value) => (value === undefined ? '' : formatNumber(value, 6)));

		if (isPair)
			cells.push(values.includes(undefined) ? '' : differenceAt(surfaces, texel, channel));
		return ['RGBA'[channel], ...cells];
	});
	const holds = ({x, y, width, height}) =>
		texel.x >= x && texel.x < x + width && texel.y >= y && texel.y < y + height;

	element('position').textContent = texel ? `${texel.x}, ${texel.y}` : '';
	fillTable(element('values'), isPair ? ['', 'A', 'B', 'Error'] : ['', 'Value'], rows);
	element('tile-info').textContent = !texel ? '' : tiles.flatMap((list, i) =>
		(list ? [(isPair ? `${'AB'[i]}: ` : '') + describeTile(list.find(holds))] : [])).join('\n');
}
