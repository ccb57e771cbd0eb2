package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javafx.scene.Node;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Hyperlink;
import javafx.scene.control.Label;
import javafx.scene.control.ListView;
import javafx.scene.control.MenuButton;
import javafx.scene.control.ToggleButton;
import javafx.scene.input.KeyCode;
import javafx.scene.input.KeyEvent;
import javafx.scene.layout.Priority;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.ext.cervipath.core.patches.PatchTiles;
import qupath.ext.cervipath.core.results.Finding;
import qupath.ext.cervipath.core.results.Grade;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Log;
import qupath.ext.cervipath.core.review.Mark;
import qupath.ext.cervipath.core.review.Marks;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;
import qupath.lib.objects.hierarchy.events.PathObjectSelectionListener;
import qupath.lib.projects.ProjectImageEntry;

/** The open image's findings, then its most suspicious patches; and the keys that deal with each in turn. */
final class FindingsList {

    /** A patch has no finding, and a finding that has not been seen has no mark. */
    private record Item(PathObject object, Finding finding, Mark mark) {
        boolean isCleared() {
            return mark != null && (mark.action() == Mark.Action.DISMISSED || mark.action() == Mark.Action.DELETED);
        }

        /** Undo makes new objects. */
        boolean isSameAs(Item other) {
            return other != null && object.getID().equals(other.object.getID())
                    || other != null && finding != null && other.finding != null && finding.isSameAs(other.finding);
        }
    }

    private static final Map<String, Predicate<Item>> FILTERS = Map.of(
            "first", item -> true,
            "all", item -> true,
            "flagged", item -> item.finding != null && item.finding.grade() != Grade.LSIL,
            "unseen", item -> item.finding != null && item.mark == null,
            "standing", item -> !item.isCleared());
    private static final int DISMISSED_COLOR = 0xffc8c8c8;

    final VBox node;

    private final Session session;
    private final ResultOverlay overlay;
    private final Runnable pastTheEnd;
    private final Thumbnails thumbnails = new Thumbnails();
    private final ListView<Item> list = Controls.tallList("findings", Thumbnails.SIDE + 6, this::line);
    private final ComboBox<String> filter = Controls.choice(
            "finding.filter", List.of("first", "all", "flagged", "unseen", "standing"), name -> Text.of("finding.filter." + name));
    private final Hyperlink rest = Controls.link("finding.rest", this::unfold);
    private final Label count = Controls.wide(new Label());
    private final Label placeholder = new Label();
    private final Label explanation = Controls.wrapped("", "hint");
    private final PathObjectSelectionListener onSelection = (selected, previous, all) -> follow(selected);
    private ImageData<BufferedImage> shown;
    private Run run;
    private Object runVersion;
    private Object marksAskedFor;
    private List<Item> all = List.of();
    private Item current;
    private boolean startsAtFirst;
    private boolean isUnfolded;

    FindingsList(Session session, ResultOverlay overlay, Runnable pastTheEnd) {
        this.session = session;
        this.overlay = overlay;
        this.pastTheEnd = pastTheEnd;
        list.setOnMouseClicked(event -> goTo(list.getSelectionModel().getSelectedItem()));
        list.addEventFilter(KeyEvent.KEY_PRESSED, event -> {
            if (event.getCode() == KeyCode.DOWN || event.getCode() == KeyCode.UP) {
                step(event.getCode() == KeyCode.DOWN ? 1 : -1);
                event.consume();
            }
        });
        list.setPlaceholder(placeholder);
        filter.setValue("first");
        rest.managedProperty().bind(rest.visibleProperty());
        filter.valueProperty().subscribe(this::fill);
        var classes = Controls.named(new MenuButton(), "finding.reclassify");
        for (var tissue : TissueClasses.all()) {
            var item = Controls.item((classes.getItems().size() + 1) + "  " + tissue.getName(), () -> reclassify(tissue));
            item.setGraphic(Controls.dot(tissue.getColor()));
            classes.getItems().add(item);
        }
        classes.getItems().add(Controls.item(Text.of("finding.restore"), () -> press("u")));
        var actions = Controls.row(
                Controls.wide(Controls.button("finding.accept", () -> press("y"))),
                Controls.wide(Controls.button("finding.dismiss", () -> press("x"))),
                Controls.wide(classes));
        var hide = Controls.named(new ToggleButton(), "finding.hide");
        hide.selectedProperty().bindBidirectional(overlay.hidden);
        count.setId("finding-count");
        node = Controls.column("findings", Controls.row(count, filter, hide), list, rest, actions, explanation);
        VBox.setVgrow(node, Priority.ALWAYS);
        session.onRefresh(this::refresh);
    }

    /** Once the image that is being opened has its findings listed. */
    void startAtFirst() {
        startsAtFirst = true;
        session.refresh();
    }

    /** What a key does, or null. QuPath uses none of these. */
    Runnable actionOf(String key) {
        return switch (key) {
            case "j" -> () -> step(1);
            case "k" -> () -> step(-1);
            case "h" -> () -> overlay.hidden.set(!overlay.hidden.get());
            case "y" -> () -> mark(session.reviewer()::accept, 1);
            case "x" -> () -> mark(session.reviewer()::dismiss, 1);
            case "u" -> () -> mark(session.reviewer()::restore, 0);
            default -> key.matches("[1-8]") ? () -> reclassify(TissueClasses.all().get(Integer.parseInt(key) - 1)) : null;
        };
    }

    private void unfold() {
        isUnfolded = true;
        fill();
        list.requestFocus();
    }

    private void press(String key) {
        session.status.attempt(actionOf(key));
    }

    private void reclassify(PathClass tissue) {
        session.status.attempt(() -> mark((entry, finding) -> session.reviewer().reclassify(entry, finding, tissue.getName()), 1));
    }

    private void mark(BiConsumer<ProjectImageEntry<BufferedImage>, Finding> act, int then) {
        refresh();
        if (current != null && current.finding != null) {
            act.accept(session.entry().orElseThrow(), current.finding);
            // A key that marks never leaves the slide, so that one press too many marks nothing unseen.
            if (then != 0 && list.getItems().indexOf(current) + 1 < list.getItems().size()) {
                step(then);
            }
        }
    }

    private void step(int by) {
        int place = list.getItems().indexOf(current) + by;
        if (place >= list.getItems().size()) {
            pastTheEnd.run();
        } else if (place >= 0) {
            goTo(list.getItems().get(place));
        }
    }

    /** A patch is selected too, which outlines it and lets it be explained. */
    private void goTo(Item item) {
        if (item == null) {
            return;
        }
        current = item;
        shown.getHierarchy().getSelectionModel().setSelectedObject(item.finding == null ? item.object : null);
        session.jumpTo(item.object);
        int place = list.getItems().indexOf(item);
        list.scrollTo(Math.max(0, place - 1));
        list.getItems().stream().skip(place + 1).limit(1).forEach(next -> session.readAhead(next.object));
        if (item.finding != null) {
            session.entry().ifPresent(entry -> session.status.attempt(() -> session.onlooker().see(entry, item.finding)));
            session.refresh();
        }
        refresh();
    }

    /** A finding that is selected in the viewer becomes the current one. */
    private void follow(PathObject selected) {
        all.stream().filter(item -> item.object == selected).findFirst().ifPresent(item -> {
            current = item;
            session.refresh();
        });
    }

    private Node line(Item item) {
        var finding = item.finding;
        Node text;
        if (finding == null) {
            var title = Text.of("patches.finding", PatchTiles.rank(item.object));
            var color = Objects.requireNonNullElse(item.object.getColor(), DISMISSED_COLOR);
            text = Controls.twoLines(
                    Controls.line(color, title, ""), Text.of("patches.probability", PatchTiles.probability(item.object)));
        } else {
            var title = Text.of(
                    finding.isOfSelection() ? "finding.selection" : "finding", finding.number(), finding.grade(), finding.label());
            var size = finding.involvement() > 0
                    ? Text.of("finding.measured", 100 * finding.involvement(), finding.lengthUm() / 1000)
                    : Text.of("finding.length", finding.lengthUm() / 1000);
            var repeat = finding.isRepeat() ? Text.of("finding.repeat") + " · " : "";
            var state = item.mark == null
                    ? Text.of("mark.none")
                    : Text.of("mark." + item.mark.action().name().toLowerCase(Locale.ROOT), item.mark.className());
            var first = Controls.line(item.isCleared() ? DISMISSED_COLOR : finding.grade().color(), title, "");
            first.getStyleClass().add(item.mark == null ? "unseen" : "seen");
            text = Controls.twoLines(first, repeat + size + " · " + state);
        }
        return shown == null ? text : Controls.row(thumbnails.of(shown, item.object.getROI()), text);
    }

    private void refresh() {
        var data = session.image().orElse(null);
        if (data != shown) {
            if (shown != null) {
                shown.getHierarchy().getSelectionModel().removePathObjectSelectionListener(onSelection);
            }
            if (data != null) {
                data.getHierarchy().getSelectionModel().addPathObjectSelectionListener(onSelection);
            }
            shown = data;
            isUnfolded = false;
            current = null;
        }
        all = List.of();
        try {
            session.entry().ifPresent(entry -> all = items(entry));
        } finally {
            fill();
        }
        if (startsAtFirst) {
            startsAtFirst = false;
            var first = list.getItems().stream().min(Comparator.comparing(item -> item.mark != null));
            first.ifPresent(this::goTo);
            list.requestFocus();
        }
    }

    private List<Item> items(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        var version = List.of(folder, folder.resultVersion());
        if (!version.equals(runVersion)) {
            run = Run.stored(entry).orElse(null);
            runVersion = version;
            current = null;
        }
        if (run != null && !session.onlooker().follow(entry, shown, run)) {
            Run.redraw(session.api().images(), entry);
            session.status.say(Text.of("review.redrawn"), false);
        }
        var marks = marksOf(entry);
        var findings = run == null ? Finding.all(shown) : run.findings(shown);
        return Stream.concat(
                        findings.stream().map(each -> new Item(each.object(), each, marks.of(each).orElse(null))),
                        PatchTiles.top(shown).stream().map(tile -> new Item(tile, null, null)))
                .toList();
    }

    /** None until the engine has said which findings the earlier marks are on. */
    private Marks marksOf(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        var marks = Marks.known(folder);
        var state = List.of(runVersion, Log.of(entry).length(), Scan.in(folder));
        if (marks.isEmpty() && !state.equals(marksAskedFor) && !Engine.needsSetUp()) {
            marksAskedFor = state;
            session.quietly(
                    api -> {
                        api.redraw(entry);
                        return api;
                    },
                    done -> {});
        }
        return marks.orElse(Marks.NONE);
    }

    /** The current one stays listed, whatever the filter. */
    private void fill() {
        var was = current;
        current = all.stream().filter(item -> item.isSameAs(was)).findFirst().orElse(null);
        var findings = all.stream().filter(item -> item.finding != null).toList();
        var leading = Finding.leading(findings.stream().map(Item::finding).toList());
        boolean isFolded = "first".equals(filter.getValue()) && !isUnfolded;
        Predicate<Item> isInFold = item -> isFolded && item.finding != null && !leading.contains(item.finding);
        var listed = all.stream()
                .filter(FILTERS.get(filter.getValue()).and(isInFold.negate()).or(item -> item == current))
                .toList();
        boolean isGraded = session.entry().map(SlideStatus::of).map(SlideStatus::automatic).isPresent();
        placeholder.setText(Text.of(isGraded ? "finding.none" : "slide.ungraded"));
        rest.setVisible(isFolded && listed.size() < all.size());
        rest.setText(Text.of("finding.rest.count", Text.of("finding.rest"), all.size() - listed.size()));
        if (!listed.equals(list.getItems())) {
            list.getItems().setAll(listed);
        }
        list.getSelectionModel().clearAndSelect(listed.indexOf(current));
        count.setText(Text.of("finding.count", findings.stream().filter(item -> item.mark != null).count(), findings.size()));
        explanation.setText(
                current == null
                        ? Text.of("finding.hint")
                        : current.finding == null ? Text.of("patches.finding.help") : current.finding.explanation());
        overlay.show(findings.stream().map(Item::finding).toList(), current == null ? null : current.finding);
    }
}
