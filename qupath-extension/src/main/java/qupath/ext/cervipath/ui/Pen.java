package qupath.ext.cervipath.ui;

import java.util.stream.Stream;
import javafx.application.Platform;
import javafx.event.EventHandler;
import javafx.scene.control.Toggle;
import javafx.scene.control.ToggleButton;
import javafx.scene.control.ToggleGroup;
import javafx.scene.input.MouseEvent;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.lib.gui.QuPathGUI;
import qupath.lib.gui.prefs.PathPrefs;
import qupath.lib.gui.viewer.QuPathViewer;
import qupath.lib.gui.viewer.tools.PathTool;
import qupath.lib.gui.viewer.tools.PathTools;
import qupath.lib.objects.classes.PathClass;

/** The class that is being drawn, and the tool that draws it. One button of all the pane's is down at a time. */
final class Pen {

    private record Setting(PathClass pathClass, PathTool tool) {}

    private final QuPathGUI qupath;
    private final ToggleGroup buttons = new ToggleGroup();
    private final EventHandler<MouseEvent> guard = event -> shieldOtherClasses();

    Pen(QuPathGUI qupath) {
        this.qupath = qupath;
        buttons.selectedToggleProperty().subscribe((old, chosen) -> use(settingOf(old), settingOf(chosen)));
        // Otherwise a rectangle drawn to be graded would become a training annotation, or a margin.
        qupath.getToolManager().selectedToolProperty().subscribe(tool -> {
            var setting = settingOf(buttons.getSelectedToggle());
            if (setting != null && tool != setting.tool && (tool == PathTools.RECTANGLE || setting.tool != PathTools.BRUSH)) {
                putDown();
            }
        });
        qupath.viewerProperty().subscribe((old, viewer) -> watch(old, viewer));
        watch(null, qupath.getViewer());
    }

    ToggleButton button(ToggleButton button, PathClass pathClass, PathTool tool) {
        button.setGraphic(Controls.dot(pathClass.getColor()));
        button.getStyleClass().add("brush");
        button.setUserData(new Setting(pathClass, tool));
        button.setToggleGroup(buttons);
        return button;
    }

    void putDown() {
        buttons.selectToggle(null);
    }

    private static Setting settingOf(Toggle button) {
        return button == null ? null : (Setting) button.getUserData();
    }

    private void watch(QuPathViewer old, QuPathViewer viewer) {
        if (old != null) {
            old.getView().removeEventFilter(MouseEvent.MOUSE_PRESSED, guard);
        }
        if (viewer != null) {
            viewer.getView().addEventFilter(MouseEvent.MOUSE_PRESSED, guard);
        }
    }

    private void use(Setting old, Setting chosen) {
        PathPrefs.autoSetAnnotationClassProperty().set(chosen == null ? null : chosen.pathClass);
        var tools = qupath.getToolManager();
        if (chosen != null) {
            var available = qupath.getAvailablePathClasses();
            available.addAll(Stream.concat(TissueClasses.all().stream(), Stream.of(chosen.pathClass))
                    .distinct()
                    .filter(each -> !available.contains(each))
                    .toList());
            tools.setSelectedTool(chosen.tool);
        } else if (old != null && tools.getSelectedTool() == old.tool) {
            tools.setSelectedTool(PathTools.MOVE);
        }
    }

    /** The brush and the wand extend any unlocked annotation that they start on, so others are locked as they start. */
    private void shieldOtherClasses() {
        var setting = settingOf(buttons.getSelectedToggle());
        var data = qupath.getImageData();
        if (setting == null || data == null || qupath.getToolManager().getSelectedTool() == PathTools.MOVE) {
            return;
        }
        var others = data.getHierarchy().getAnnotationObjects().stream()
                .filter(each -> !each.isLocked() && each.getPathClass() != setting.pathClass)
                .toList();
        others.forEach(each -> each.setLocked(true));
        Platform.runLater(() -> others.forEach(each -> each.setLocked(false)));
    }
}
